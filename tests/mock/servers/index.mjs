// The habits of particular servers, by the `server` option. Each entry may have:
//
//   apis                      the APIs that it serves, if not all three
//   window                    its default window
//   local                     models are not held to a vendor's settings
//   reserveOutput             the output limit counts against the window
//   dropsHistory              it shortens a prompt that outgrows the window
//   room                      the tokens after which it ends a reply
//   headers                   added to each reply
//   checkKey, check           its own rules, which throw a Rejection
//   unknownFields             the fields that it refuses by default
//   overflow, outputRefusal, unknownField, noTools, noImages
//                             its words for each refusal
//   envelope                  its `{status, body}` for a failure
//   listed, routes            its additions to a model in GET /v1/models, and its other GET routes
//   stream                    how its replies differ; see the writers in replies/
import { HOSTED } from './hosted.mjs'
import { LOCAL } from './local.mjs'

const SERVERS = { ...HOSTED, ...LOCAL }

export function serverOf({ server }) {
  if (server === undefined) return {}
  if (!Object.hasOwn(SERVERS, server)) throw new Error(`unknown server "${server}"`)
  return SERVERS[server]
}
