// @ts-expect-error: only Cloudflare's types know this module.
import { DurableObject as Base } from 'cloudflare:workers'

/** Only a class that extends it has RPC methods. */
export const DurableObject: new (ctx: unknown, env: unknown) => object = Base
