// quickjs-emscripten with the least round it: a runtime per plan, values as JSON text, no limits,
// validation or events.
import { getQuickJS } from 'quickjs-emscripten'

const TOOLS = `const tools = { work: async (input) => JSON.parse(await call(JSON.stringify(input))) };`

export async function prepare({ code, tool }) {
  const quickjs = await getQuickJS()
  const source = `${tool ? TOOLS : ''}(async () => {${code}\n})().then(JSON.stringify)`
  return async () => {
    const vm = quickjs.newContext()
    const calls = []
    if (tool) {
      const call = vm.newFunction('call', (input) => {
        const deferred = vm.newPromise()
        calls.push({ deferred, input: JSON.parse(vm.getString(input)) })
        return deferred.handle
      })
      call.consume((handle) => vm.setProp(vm.global, 'call', handle))
    }
    const promise = vm.unwrapResult(vm.evalCode(source))
    vm.runtime.executePendingJobs()
    while (calls.length > 0) {
      for (const { deferred, input } of calls.splice(0)) {
        vm.newString(JSON.stringify(await tool(input))).consume(deferred.resolve)
      }
      vm.runtime.executePendingJobs()
    }
    const text = vm.unwrapResult(vm.getPromiseState(promise)).consume((json) => vm.getString(json))
    promise.dispose()
    vm.dispose()
    return JSON.parse(text)
  }
}

export async function prepareUi({ code }) {
  const vm = (await getQuickJS()).newContext()
  const source = `const html = (strings, ...values) => ({ strings, values })
    const view = (() => {${code}\n})();
    () => JSON.stringify(view())`
  const render = vm.unwrapResult(vm.evalCode(source))
  return () => {
    const json = vm.unwrapResult(vm.callFunction(render, vm.undefined))
    return JSON.parse(json.consume((text) => vm.getString(text))).values[0].length
  }
}
