import { element } from './dom.js'

const TOKEN =
  /(?<comment>\/\/.*)|(?<string>'(?:\\.|[^'\\\n])*')|(?<number>\b\d[\d_.]*)|(?<keyword>\b(?:async|await|catch|const|else|for|from|function|if|import|let|new|of|return|throw|try|while)\b)|(?<callee>\b\w+(?=[(`]))|\w+/g

/** Shows JavaScript in colour. It is rough, but the text is always exactly `code`. */
export function highlight(target: HTMLElement, code: string): void {
  const painted = document.createDocumentFragment()
  let end = 0
  for (const { 0: text, index, groups = {} } of code.matchAll(TOKEN)) {
    const kind = Object.keys(groups).find((name) => groups[name])
    if (!kind) continue
    painted.append(code.slice(end, index), element('span', kind, text))
    end = index + text.length
  }
  painted.append(code.slice(end))
  target.replaceChildren(painted)
}
