// The programs that the checks run, by set and name.
//
//   system  What the system may call it, if not just by its name.
//   suits   Whether the system's, at a path, will do.
//   debian  The packages that have it on Debian and Ubuntu. There it is the first of `system`.
//   conda   The same on conda-forge. There it is `inConda`, if not just its name.
//   linux   Only Linux needs it.
//   nobody  Root runs it as that user.
import { spawnSync } from 'node:child_process'
import { succeeds } from './script.mjs'

// Each version formats and warns a little differently.
const LLVM = 19

const isPinned = (path) =>
  spawnSync(path, ['--version'], { encoding: 'utf8' }).stdout?.match(/version (\d+)\./)?.[1] ===
  `${LLVM}`

const links = (path, input, ...flags) =>
  succeeds(path, [...flags, '-x', 'c', '-', '-o', '/dev/null'], { input })

const hasSanitizers = (path) =>
  links(path, 'int LLVMFuzzerTestOneInput(void) { return 0; }', '-fsanitize=address,fuzzer')

const clang = {
  system: [`clang-${LLVM}`, 'clang'],
  suits: (path) => isPinned(path) && hasSanitizers(path),
  debian: [`clang-${LLVM}`, `libclang-rt-${LLVM}-dev`, `llvm-${LLVM}`],
  inConda: 'clang',
  conda: ['clangxx', 'compiler-rt', 'llvm-tools'].map((name) => `${name}=${LLVM}`),
}

const ofLlvm = (name, conda) => ({
  system: [`${name}-${LLVM}`, name],
  suits: isPinned,
  debian: [`${name}-${LLVM}`],
  conda: [`${conda}=${LLVM}`],
})

const POSTGRES = 18

function hasPinnedServer(pgConfig) {
  const ask = (path, option) => spawnSync(path, [option], { encoding: 'utf8' }).stdout ?? ''
  return ask(`${ask(pgConfig, '--bindir').trim()}/postgres`, '--version').includes(` ${POSTGRES}.`)
}

// Debian leaves out ensurepip, and builds from source may lack the others.
const PYTHON_CHECK = `import ensurepip, sqlite3, ssl, sys, sysconfig
assert sys.version_info >= (3, 10) and sys.implementation.name == "cpython"
assert not sysconfig.get_config_var("Py_GIL_DISABLED")`

const from = (debian, conda = debian) => ({ debian: [debian], conda: [conda] })

export const TOOL_SETS = {
  binutils: {
    ld: from('binutils'),
    ar: from('binutils'),
    nm: from('binutils'),
    objcopy: { ...from('binutils'), linux: true },
    readelf: { ...from('binutils'), linux: true },
  },
  llvm: {
    clang,
    // The tests compile their C programs as users would.
    cc: clang,
    'clang-format': ofLlvm('clang-format', 'clang-format'),
    'clang-tidy': ofLlvm('clang-tidy', 'clang-tools'),
  },
  tests: {
    chromium: {
      system: [
        // On Debian `chromium` is a script that knows only this path.
        '/usr/lib/chromium/chromium',
        ...['chromium', 'chromium-browser', 'google-chrome'],
        '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
      ],
      debian: ['chromium', 'fonts-liberation'],
    },
    curl: from('curl'),
    openssl: from('openssl'),
    'pkg-config': from('pkgconf', 'pkg-config'),
    tmux: from('tmux'),
  },
  postgres: {
    // It says where the server's programs are, which on Debian is not on the path.
    pg_config: {
      system: [`/usr/lib/postgresql/${POSTGRES}/bin/pg_config`, 'pg_config'],
      suits: hasPinnedServer,
      conda: [`postgresql=${POSTGRES}.6`],
      nobody: true,
    },
    pgbouncer: { debian: ['pgbouncer'] },
  },
  python: {
    python3: {
      system: ['python3', ...[14, 13, 12, 11, 10].map((minor) => `python3.${minor}`)],
      suits: (path) => succeeds(path, ['-c', PYTHON_CHECK]),
      conda: ['python=3.13'],
    },
  },
  bench: {
    time: from('time'),
    ip: { debian: ['iproute2'], linux: true },
  },
}
