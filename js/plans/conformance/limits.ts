import { type Checks, same, turn } from './rig.js'

export const LIMIT_CHECKS: Checks = {
  async 'an endless loop is stopped, and cannot catch that'(rig) {
    await rig.fails('for (;;) try { for (;;) {} } catch {}')
  },

  async 'an endless loop after an await, or of awaits, is stopped'(rig) {
    await rig.fails('await tools.slow(); for (;;) {}')
    await rig.fails('for (;;) await null')
  },

  async 'an endless loop of tool calls is stopped'(rig) {
    await rig.fails('for (;;) try { await tools.echo() } catch {}', /maxToolCalls/, {
      maxToolCalls: 20,
    })
    same(rig.echoed.length, 20)
  },

  async 'endless recursion fails cleanly, however often'(rig) {
    for (let i = 0; i < 13; i++)
      await rig.fails('const f = () => 1 + f(); return f()', /stack|recursion/i)
  },

  async 'a promise that nothing can settle fails the plan'(rig) {
    await rig.fails('await new Promise(() => {})')
    await rig.fails('await tools.slow(); await new Promise(() => {})')
  },

  async 'an abort ends the plan at once, though its handler goes on'(rig) {
    const controller = new AbortController()
    const code = 'try { await tools.hang() } finally { await tools.echo("late") }'
    const running = rig.run(code, { signal: controller.signal })
    const finish = await rig.hanging
    controller.abort()
    const outcome = await running
    finish()
    await turn()
    same(outcome.status === 'failed' && outcome.errorCode, 'executor_aborted')
    same([rig.echoed, rig.events.at(-1)?.type], [[], 'plan.failed'])
  },
}

export const ISOLATION_CHECKS: Checks = {
  async 'a plan has a realm of its own'(rig) {
    await rig.gives('Array.prototype.mine = 1; return [].mine', 1)
    await rig.gives('return [].mine', undefined)
    const code =
      'try { return tools.echo.constructor("return typeof setTimeout")() } catch { return "undefined" }'
    await rig.gives(code, 'undefined')
  },

  async 'runaway allocation is stopped'(rig) {
    await rig.fails('const all = []; for (;;) all.push(new Uint8Array(1e6))', /memory/i)
  },

  async 'a regular expression that backtracks without end is stopped'(rig) {
    await rig.fails('return /^(a+)+$/.test("a".repeat(40) + "!")')
  },

  async 'recursion reaches a depth of 1,000'(rig) {
    await rig.gives('const f = (n) => (n ? 1 + f(n - 1) : 0); return f(1000)', 1000)
  },
}
