import { readFileSync } from 'node:fs'

const here = (path) => new URL(path, import.meta.url)
const read = (path) => readFileSync(here(path), 'utf8')

/** Puts shared/NAME.html in place of `<!-- include NAME -->`. */
const includes = {
  name: 'includes',
  transformIndexHtml: {
    order: 'pre',
    handler: (html) =>
      html.replace(/<!-- include (\w+) -->/g, (_, name) => read(`shared/${name}.html`)),
  },
}

/** Vite lists the licences of bundled scripts. These are those of the modules and the fonts. */
const notices = {
  name: 'notices',
  generateBundle() {
    const packages = Object.keys(JSON.parse(read('../package.json')).devDependencies)
    const fonts = packages.filter((name) => name.startsWith('@fontsource'))
    const parts = [
      read('../LICENSE'),
      read('../THIRD-PARTY-NOTICES.md'),
      ...fonts.map((name) => `# ${name}\n\n${read(`../node_modules/${name}/LICENSE`)}`),
      '# Scripts\n\nSee licenses-of-scripts.txt, beside this file.\n',
    ]
    this.emitFile({ type: 'asset', fileName: 'licenses.txt', source: parts.join('\n\n') })
  },
}

const checks = { bundlerTimings: false }

export default {
  // Relative links, so that the site works under any path.
  base: './',
  plugins: [includes, notices],
  worker: { format: 'es', rolldownOptions: { checks } },
  build: {
    outDir: '../build/site',
    emptyOutDir: true,
    license: { fileName: 'licenses-of-scripts.txt' },
    // For older browsers Vite would rewrite light-dark(), and a dark pane in a light page would break.
    cssTarget: ['chrome123', 'firefox120', 'safari17.5'],
    // The pages' Content Security Policy allows no data: URL.
    assetsInlineLimit: 0,
    // Babel, which only the JailJS executor loads, is this large.
    chunkSizeWarningLimit: 4000,
    rolldownOptions: {
      input: ['index.html', 'playground.html'],
      checks,
    },
  },
}
