/** Shows the user's fake services to the tools, so that a crash can come between two of a tool's effects. */

const RAW = new WeakMap<object, unknown>()

const raw = (value: unknown) => RAW.get(value as object) ?? value

/** Gives `world` with `before` called ahead of each call of a function in it, and each assignment. */
export function watchWorld<World>(world: World, before: (action: string) => void): World {
  const views = new WeakMap<object, object>()

  function handlerAt(path: string, value: object): ProxyHandler<object> {
    const pathOf = (key: string | symbol) => `${path}.${String(key)}`
    return {
      // Maps and private fields work only on the object itself.
      apply(_target, self, args) {
        before(`${path}() is called`)
        return Reflect.apply(value as () => unknown, raw(self), args.map(raw))
      },
      get(_target, key) {
        const member = Reflect.get(value, key)
        return key === 'constructor' || key === 'prototype' ? member : watch(member, pathOf(key))
      },
      set(_target, key, member) {
        before(`${pathOf(key)} is set`)
        return Reflect.set(value, key, raw(member))
      },
      deleteProperty(_target, key) {
        before(`${pathOf(key)} is deleted`)
        return Reflect.deleteProperty(value, key)
      },
    }
  }

  function watch(value: unknown, path: string): unknown {
    const isFunction = typeof value === 'function'
    if (!isFunction && (typeof value !== 'object' || !value || ArrayBuffer.isView(value)))
      return value
    // These would give a function that is not watched.
    if (BINDERS.includes(value)) return value
    const known = isFunction ? undefined : views.get(value)
    if (known) return known
    const view = new Proxy(thawed(value), handlerAt(path, value))
    if (!isFunction) views.set(value, view)
    RAW.set(view, value)
    return view
  }

  return watch(world, 'world') as World
}

const BINDERS: unknown[] = [
  Function.prototype.bind,
  Function.prototype.call,
  Function.prototype.apply,
]

/** A proxy of a frozen object must give its members as they are. */
function thawed(value: object): object {
  if (typeof value === 'function' || !Object.isFrozen(value)) return value
  return Array.isArray(value)
    ? [...value]
    : Object.setPrototypeOf({ ...value }, Object.getPrototypeOf(value))
}
