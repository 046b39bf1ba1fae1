/** Lets `cairn-agent/cloudflare` load outside workerd, as in a framework's build. */
export const DurableObject: new (ctx: unknown, env: unknown) => object = class {}
