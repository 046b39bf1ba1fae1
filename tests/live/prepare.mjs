// Downloads the model, and has Ollama convert it to the GGUF file that both servers load.
import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { MODEL, modelFile, startEmptyOllama } from './servers.mjs'

const NAME = 'HuggingFaceTB/SmolLM2-135M-Instruct'
const FILES = [
  'config.json',
  'generation_config.json',
  'model.safetensors',
  'special_tokens_map.json',
  'tokenizer.json',
  'tokenizer_config.json',
]
const SHA256 = '6869be3466794f2829523a92690da2f4e0f2019f2c3d5cf1ca243247e67fdb75'

console.log(`Fetching ${NAME} (270 MB) from huggingface.co into ${dirname(modelFile())}`)
await using ollama = await startEmptyOllama()
const folder = join(ollama.home, 'download')
mkdirSync(folder)

const hash = createHash('sha256')
for (const file of FILES) {
  const response = await fetch(`https://huggingface.co/${NAME}/resolve/main/${file}`)
  assert.ok(response.ok, `cannot fetch ${file} of ${NAME}: status ${response.status}`)
  const bytes = await response.bytes()
  hash.update(bytes)
  writeFileSync(join(folder, file), bytes)
}
assert.equal(hash.digest('hex'), SHA256, `${NAME} is not the pinned release`)

// Of the formats, this one is the fastest in conda-forge's llama.cpp.
await ollama.create([`FROM ${folder}`], '--quantize', 'q8_0')
const { stdout } = await ollama.run('show', '--modelfile', MODEL)
mkdirSync(dirname(modelFile()), { recursive: true })
copyFileSync(stdout.match(/^FROM (.+)$/m)[1], modelFile())
