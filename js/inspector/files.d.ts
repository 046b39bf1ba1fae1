/** Made by scripts/embed-inspector.mjs. */
import type { PageFiles } from './serve.js'

declare const files: PageFiles
export default files
