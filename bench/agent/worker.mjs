// One sample: node --expose-gc worker.mjs ROW LANE PROVIDER TEXT [WASM], in an empty directory.
//
// A lane is `createLane({provider, model, variant})`, which gives `{open(name, saved?), syncs?()}`. A session is
// `{turn(prompt, image?), close()}`: `turn` gives the reply's text, and `close` gives what `open` needs to restore it.
import { report } from '../harness/lane.mjs'
import { Model } from './model.mjs'
import { WIDE } from './wide.mjs'
import { WORKLOADS } from './workloads.mjs'

const [row, name, provider, text, wasm] = process.argv.slice(2)
const [file, variant] = name.startsWith('cairn-') ? name.split('-') : [name]
const { createLane } = await import(`./lanes/${file}.mjs`)
const model = new Model(provider, text)
Object.assign(model, WIDE[row]?.model)
const lane = await createLane({ provider, model, variant, wasm })
report(await (WORKLOADS[row] ?? WIDE[row].run)(lane, model))
