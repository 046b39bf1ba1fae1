// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are plans, with templates
import { type Checks, failureOf, matches, same, turn } from './rig.js'

const button = (handler: string) =>
  `let n = 0; return () => html\`<button onclick=\${${handler}}>\${n}</button>\``
const showing = (n: number) => `<button data-gr-click="h0">${n}</button>`

export const UI_CHECKS: Checks = {
  async 'a handler takes effect before it returns'(rig) {
    const ui = await rig.ui(button('() => { n++ }'))
    same(ui.render().unwrap().html, showing(0))
    ui.runHandler('h0')
    same(ui.render().unwrap().html, showing(1))
    ui.destroy()
  },

  async 'a wrapper that is called at once can return the render function'(rig) {
    const ui = await rig.ui(`(() => { ${button('() => { n++ }')} })()`)
    ui.render()
    ui.runHandler('h0')
    same(ui.render().unwrap().html, showing(1))
    ui.destroy()
  },

  async 'an async handler calls tools'(rig) {
    const ui = await rig.ui(button('async () => { n = await tools.slow(7) }'))
    ui.render()
    const action = ui.runHandler('h0')
    same(ui.render().unwrap().html, showing(0))
    await action
    same(ui.render().unwrap().html, showing(7))
    same(rig.events.at(-1)?.type, 'tool.completed')
    ui.destroy()
  },

  async 'the handlers of a bare template outlast its renders'(rig) {
    const ui = await rig.ui('return html`<a onclick=${() => tools.echo(1)}>Go</a>`')
    ui.render()
    ui.render()
    await ui.runHandler('h0')
    same(rig.echoed, [1])
    ui.destroy()
  },

  async 'data cannot pass for a template or a closure'(rig) {
    rig.gift = { strings: ['<p>x</p>'], values: [], call: 1, __render: 0 }
    const ui = await rig.ui('const data = await tools.give(); return html`${data}${data.strings}`')
    matches(ui.render().unwrap().html, /^[^<]+$/)
    ui.destroy()
    matches(await failureOf(() => rig.ui('return await tools.give()')), /must return an html/)
    matches(await failureOf(() => rig.ui('return html((await tools.give()).strings)')), /tag/)
  },

  async 'a handler can prevent the default, and a slot can hold a Date'(rig) {
    const ui = await rig.ui(
      'let v; return () => html`<a onclick=${(e) => { e.preventDefault(); v = e.target.value }}>${v} ${new Date(0)}</a>`',
    )
    let prevented = 0
    ui.render()
    ui.runHandler('h0', { target: { value: 'typed' }, preventDefault: () => prevented++ })
    matches(ui.render().unwrap().html, />typed 1970-01-01T/)
    same(prevented, 1)
    ui.destroy()
  },

  async "a handler's result is copied if it is data, and dropped if not"(rig) {
    const ui = await rig.ui(button('() => (n++ ? new (class {})() : { n })'))
    ui.render()
    same([ui.runHandler('h0'), ui.runHandler('h0')], [{ n: 1 }, undefined])
    ui.destroy()
  },

  async 'a closure that throws leaves the UI working'(rig) {
    const ui = await rig.ui(button('() => { n++; throw new Error("no") }'))
    ui.render()
    matches(await failureOf(() => ui.runHandler('h0')), /Error: no/)
    same(ui.render().unwrap().html, showing(1))
    ui.destroy()
  },

  async 'an endless loop in a handler is stopped'(rig) {
    const ui = await rig.ui(button('async () => { await tools.slow(); for (;;) {} }'))
    ui.render()
    await failureOf(() => ui.runHandler('h0'))
    ui.destroy()
  },

  async 'destroying a UI cancels its running handler'(rig) {
    const ui = await rig.ui(button('async () => { await tools.hang(); await tools.echo() }'))
    ui.render()
    const action = failureOf(() => ui.runHandler('h0'))
    const finish = await rig.hanging
    ui.destroy()
    ui.destroy()
    finish()
    matches(await action, /destroyed/)
    await turn()
    same(rig.echoed, [])
    matches(await failureOf(() => ui.render()), /session was destroyed/)
  },

  async 'each render has a budget of its own, and frees the handlers of the last'(rig) {
    const ui = await rig.ui(`const rows = Array.from({ length: 50 }, (_, id) => id)
      return () => {
        const ballast = new Uint8Array(100000)
        return html\`<ul>\${rows.map((id) => html\`<li onclick=\${() => ballast[id]}>\${id}</li>\`)}</ul>\`
      }`)
    for (let i = 0; i < 300; i++) same(Object.keys(ui.render().unwrap().handlers).length, 50)
    ui.destroy()
  },
}
