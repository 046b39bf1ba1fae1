/* QuickJS includes this header and uses nothing from it; wasi-libc has none. */
