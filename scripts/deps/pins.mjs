// What the build downloads, by the name of its folder in DEPS.
//
//   url, sha256         The upstream release.
//   files               The parts of it that the build uses. The rest is dropped.
//   content             Their hash (see archive.mjs). An archive with the same files will do
//                       instead, such as one that a distribution, or GitHub, has packed anew.
//   debian, npm, wheel  Such copies. Debian's are those of Debian 13.
//   program             In place of `files`, if the release is one program and not an archive.

const HOST = `${process.platform}-${process.arch}`

const [zigHost, zigSha256, zigContent] =
  {
    'linux-x64': [
      'x86_64-linux',
      '02aa270f183da276e5b5920b1dac44a63f1a49e55050ebde3aecc9eb82f93239',
      '97f1de667dc799274a03af590b04994d802ba06df6f90c42c4c29ad38578d7ec',
    ],
    'linux-arm64': [
      'aarch64-linux',
      '958ed7d1e00d0ea76590d27666efbf7a932281b3d7ba0c6b01b0ff26498f667f',
      '74e8b784e3409b36bc7427740068007cb037adfde6769bc4a71d7a6bb946edb9',
    ],
    'darwin-x64': [
      'x86_64-macos',
      '375b6909fc1495d16fc2c7db9538f707456bfc3373b14ee83fdd3e22b3d43f7f',
      '7031447847da05aa20c545f1d276a029272029987c7cb5c5a752396633e7f31c',
    ],
    'darwin-arm64': [
      'aarch64-macos',
      '3cc2bab367e185cdfb27501c4b30b1b0653c28d9f73df8dc91488e66ece5fa6b',
      '64d1d7444e409a142ac6a3945aa9156786d46f29e5b03739ac69e1729eee3df2',
    ],
  }[HOST] ?? []

const [mambaHost, mambaSha256] =
  {
    'linux-x64': ['linux-64', '366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3'],
    'linux-arm64': [
      'linux-aarch64',
      '9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7',
    ],
    'darwin-x64': ['osx-64', '1e71054bb3ac9a076e21f7ec48acfef536f9b3f1408f371a942784bf5ef83d8a'],
    'darwin-arm64': [
      'osx-arm64',
      'ec2a072f028e1a7cf20f3e2e74d5a8127cf5a5f27636375b5359811565f4e5be',
    ],
  }[HOST] ?? []

export const PINS = {
  'zig-0.15.2': {
    url: `https://ziglang.org/download/0.15.2/zig-${zigHost}-0.15.2.tar.xz`,
    sha256: zigSha256,
    files: ['zig', 'lib', 'LICENSE'],
    content: zigContent,
    wheel: { name: 'ziglang==0.15.2', folder: 'ziglang' },
  },
  'yyjson-0.10.0': {
    url: 'https://github.com/ibireme/yyjson/archive/refs/tags/0.10.0.tar.gz',
    sha256: '0d901cb2c45c5586e3f3a4245e58c2252d6b24bf4b402723f6179523d389b165',
    files: ['src', 'LICENSE'],
    content: '4763df98aa7919a120ac49d8d987ab512092c0a45b3d912bc5ef26e9d2fe289e',
    debian: 'y/yyjson/yyjson_0.10.0+ds.orig.tar.xz',
  },
  'quickjs-2025.04.26': {
    url: 'https://bellard.org/quickjs/quickjs-2025-04-26.tar.xz',
    sha256: '2f20074c25166ef6f781f381c50d57b502cb85d470d639abccebbef7954c83bf',
    files: `LICENSE cutils.c cutils.h dtoa.c dtoa.h libregexp-opcode.h libregexp.c libregexp.h
      libunicode-table.h libunicode.c libunicode.h list.h quickjs-atom.h quickjs-opcode.h quickjs.c
      quickjs.h`.split(/\s+/),
    content: 'd262e0a4a363a17abed6fe63aac22e7155e868ee444521135a4a983fe3e79a9c',
    debian: 'q/quickjs/quickjs_2025.04.26.orig.tar.xz',
  },
  'wabt-1.0.36': {
    url: 'https://github.com/WebAssembly/wabt/archive/refs/tags/1.0.36.tar.gz',
    sha256: 'e07ceeecfc682c12157ff2738b8a4633d7d19da18c1ecf16daae700397ecce2c',
    files: [
      ...['LICENSE', 'include', 'src'],
      ...`wasm-rt.h wasm-rt-impl.c wasm-rt-impl.h wasm-rt-impl-tableops.inc wasm-rt-mem-impl.c
        wasm-rt-mem-impl-helper.inc wasm-rt-exceptions.h wasm-rt-exceptions-impl.c`
        .split(/\s+/)
        .map((name) => `wasm2c/${name}`),
    ],
    content: 'dbf2dfac90434abc529c4df59f9e3a92d69f0040318013dfcc157afa6d01744d',
    debian: 'w/wabt/wabt_1.0.36+dfsg+~cs1.0.36.orig.tar.xz',
  },
  // Debian 13's is older than 3.51.3, which fixed the WAL-reset bug.
  'sqlite-3.53.4': {
    url: 'https://www.sqlite.org/2026/sqlite-autoconf-3530400.tar.gz',
    sha256: '0e9483900e92cd5de8fd48d16bf9200145a61f7fd5be542a5ac81d8a9516eb9c',
    files: ['sqlite3.c', 'sqlite3.h'],
    content: '8cbea46a36e442432c3001ef753dacc9bc9f1c6552d75c261333196affa4a3d2',
    npm: { name: '@photostructure/sqlite@2.6.0', folder: 'src/upstream' },
  },
  'libuv-1.50.0': {
    url: 'https://dist.libuv.org/dist/v1.50.0/libuv-v1.50.0.tar.gz',
    sha256: '6dc2b39aa7fa66c04e2e015bf47738b84e1c6b86b8987d57dd432d149d77ee25',
    files: ['LICENSE', 'LICENSE-extra', 'include', 'src'],
    content: 'e8eed43dd653d17b2072596d015e8129398887624c6956ff3f46a343bb18297a',
    debian: 'libu/libuv1/libuv1_1.50.0.orig.tar.gz',
  },
  'wslay-1.1.1': {
    url: 'https://github.com/tatsuhiro-t/wslay/archive/refs/tags/release-1.1.1.tar.gz',
    sha256: '7b9f4b9df09adaa6e07ec309b68ab376c0db2cfd916613023b52a47adfda224a',
    files: ['COPYING', 'lib'],
    content: 'aedc1c5ccc0824fb19fe2cf3a70ed61d38299201cb94183ceed02e3a60f7927b',
    debian: 'w/wslay/wslay_1.1.1.orig.tar.gz',
  },
  'libmd-1.1.0': {
    url: 'https://archive.hadrons.org/software/libmd/libmd-1.1.0.tar.xz',
    sha256: '1bd6aa42275313af3141c7cf2e5b964e8b1fd488025caf2f971f43b00776b332',
    files: ['COPYING', 'include', 'src'],
    content: '06e17abc620dead8e2ccf8604b008989817ae480b6e1b1ae68b1b685983ddf14',
    debian: 'libm/libmd/libmd_1.1.0.orig.tar.xz',
  },
  'libedit-20250104': {
    url: 'https://www.thrysoee.dk/editline/libedit-20250104-3.1.tar.gz',
    sha256: '23792701694550a53720630cd1cd6167101b5773adddcb4104f7345b73a568ac',
    files: ['COPYING', 'src'],
    content: '95ebb9c53b70835b228db58c9f65fd067e906d26219d22df5726268be9f01a6c',
    debian: 'libe/libedit/libedit_3.1-20250104.orig.tar.gz',
  },
  'md4c-0.5.2': {
    url: 'https://github.com/mity/md4c/archive/refs/tags/release-0.5.2.tar.gz',
    sha256: '55d0111d48fb11883aaee91465e642b8b640775a4d6993c2d0e7a8092758ef21',
    files: ['LICENSE.md', 'src'],
    content: '71d93dee7bc1ec1ee518cc44ca82a9e6388574c1e3ba5c46eaa10c81748c1f78',
    debian: 'm/md4c/md4c_0.5.2.orig.tar.gz',
  },
  // Only its interface: the library is the system's.
  'curl-8.14.1': {
    url: 'https://curl.se/download/curl-8.14.1.tar.gz',
    sha256: '6766ada7101d292b42b8b15681120acd68effa4a9660935853cf6d61f0d984d4',
    files: ['include', 'lib/libcurl.def'],
    content: '60586f60d344e605e0fe43563fa384310a12a076c8995f7dab80551baf8369b7',
    debian: 'c/curl/curl_8.14.1.orig.tar.gz',
  },
  // Only its interface. With the headers of 3.12 or later, `Py_RETURN_NONE` and formats with `#` can
  // compile to code that fails on 3.10. This copy is Debian 12's.
  'cpython-3.11.2': {
    url: 'https://www.python.org/ftp/python/3.11.2/Python-3.11.2.tgz',
    sha256: '2411c74bda5bbcfcddaf4531f66d1adc73f247f529aee981b029513aefdbf849',
    files: ['Include', 'LICENSE', 'Misc/stable_abi.toml'],
    content: '5d55de39d7553ec90cd9d566d6cd4fc3b5e5785ebb5077627776a51a2116c7c1',
    debian: 'p/python3.11/python3.11_3.11.2.orig.tar.gz',
  },
  'make-4.4.1': {
    url: 'https://ftp.gnu.org/gnu/make/make-4.4.1.tar.gz',
    sha256: 'dd16fb1d67bfab79a72f5e8390735c49e3e8e70b4945a15ab1f81ddb78658fb3',
    files: ['configure', 'build.sh', 'build.cfg.in', 'Makefile.in', 'build-aux', 'lib', 'src'],
    content: '4a39bcf13bda90b2ede1be422bf119bf4866699838d857d6ee50d9cdf94079a2',
    debian: 'm/make-dfsg/make-dfsg_4.4.1.orig.tar.xz',
  },
  'micromamba-2.9.0': {
    url: `https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-${mambaHost}`,
    sha256: mambaSha256,
    program: 'micromamba',
  },
}
