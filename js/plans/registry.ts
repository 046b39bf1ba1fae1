import type { Tool } from './tool.js'

export interface ToolRegistry<Tools extends readonly Tool[] = readonly Tool[]> {
  tools(): Tools[number][]
  get(name: string): Tools[number] | undefined
}

export function createToolRegistry<Tools extends readonly Tool[] = readonly Tool[]>(
  tools?: Tools,
): ToolRegistry<Tools> {
  const byName = new Map<string, Tool>()
  for (const tool of tools ?? []) {
    if (byName.has(tool.name)) throw new Error(`Tool "${tool.name}" is already registered.`)
    byName.set(tool.name, tool)
  }
  return { tools: () => [...byName.values()], get: (name) => byName.get(name) }
}
