import type { PageFiles } from './serve.js'

/** The fonts are thrice the size of the page, so a bundle does without them. */
const files: PageFiles = { 'fonts.css': { text: '', tag: 'none' } }
export default files
