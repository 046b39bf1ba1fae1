import assert from 'node:assert/strict'
import { test } from 'node:test'
import { compileHtmlTemplate, createGeneratedUi, createHtmlTag } from 'cairn-agent/plans/ui'
import { createUiComponent } from 'cairn-agent/plans/ui-runtime'

const html = createHtmlTag()
const go = () => {}
const gives = (template, expected) =>
  assert.equal(compileHtmlTemplate(template).unwrap().html, expected)

function refuses(code, templates) {
  for (const template of templates) {
    assert.equal(compileHtmlTemplate(template).error?.code, code, template.strings.join('${}'))
  }
}

test('slots in text are escaped, blank values vanish, and lists nest', () => {
  gives(html`<p>${`<a href='x'>"&`}</p>`, '<p>&lt;a href=&apos;x&apos;&gt;&quot;&amp;</p>')
  gives(html`${null}${undefined}${false}${0}${true}${1n}`, '0true1')
  gives(html`<ul>${[1, [2]].map((n) => html`<li>${n}</li>`)}</ul>`, '<ul><li>1</li><li>2</li></ul>')
  gives(html`${{ a: 1 }}`, '{&quot;a&quot;:1}')
})

test('the contents of a Map or a Set are shown, and the insides of a closure are not', () => {
  gives(html`${new Set([1])} ${new Map([[1, new Set([3])]])}`, '[1] [[1,[3]]]')
  for (const part of [go, html`<p></p>`]) {
    assert.equal(compileHtmlTemplate(html`${{ part }}`).error.code, 'unsafe_interpolation')
  }
})

test('fixed text keeps its references, and a slot cannot complete one', () => {
  gives(html`1 < 2 &nbsp;R&D &${'lt;'}`, '1 &lt; 2 &nbsp;R&amp;D &amp;lt;')
  gives(html`a<!-- ${'gone'} <script> -->b<BR/><hr />`, 'ab<br /><hr />')
})

test('attributes are quoted and escaped, and those that change nothing are dropped', () => {
  gives(
    html`<p class=${'a" onclick="x'} id='r-${1}"' data-x=${1} autofocus>`,
    '<p class="a&quot; onclick=&quot;x" id="r-1&quot;">',
  )
  gives(
    html`<svg VIEWBOX="0 0 1 1" aria-label=${null}><path fill=url(#a) d=${'M0'}/></svg>`,
    '<svg viewBox="0 0 1 1" aria-label=""><path fill="url(#a)" d="M0" /></svg>',
  )
  gives(
    html`<label for="a"><td colspan=2><input name="name" required><form name="cookie">`,
    '<label for="a"><td colspan="2"><input name="name" required><form>',
  )
  gives(
    html`<input checked=${false} disabled=${1} selected=${null}>`,
    '<input disabled="disabled">',
  )
})

test('a falsy value turns a boolean attribute off', () => {
  gives(html`<input checked=${0} disabled=${''} required=${Number.NaN}>`, '<input>')
  gives(html`<p hidden=${true}></p><p hidden=${0}></p>`, '<p hidden="hidden"></p><p></p>')
})

test('a tag that closes itself does not swallow what follows', () => {
  gives(html`<textarea />${'a'}<div/><input/>`, '<textarea></textarea>a<div></div><input />')
})

test('an attribute that would not do what it says is refused by name', () => {
  for (const [template, name] of [
    [html`<button disabeld>`, 'disabeld'],
    [html`<input pattern="[0-9]+">`, 'pattern'],
    [html`<p className=${'a'}>`, 'classname'],
    [html`<p class="a" class="b">`, 'class'],
    [html`<input checked="false">`, 'checked'],
    [html`<input type=${'File'}>`, 'file'],
  ]) {
    const { code, message } = compileHtmlTemplate(template).unwrapError()
    assert.deepEqual([code, message.includes(`"${name}"`)], ['unsafe_attribute', true])
  }
})

test('handlers become ids, which restart with each render', () => {
  const ui = createUiComponent(() => html`<a onclick=${go} ONINPUT="${(n) => n + 1}">`).unwrap()
  ui.render()
  assert.equal(ui.render().unwrap().html, '<a data-gr-click="h0" data-gr-input="h1">')
  assert.equal(ui.dispatch('h1', 1), 2)
  for (const id of ['h2', 'toString']) assert.throws(() => ui.dispatch(id), /Unknown UI handler/)
})

test('other tags and malformed markup are refused', () => {
  refuses('unsafe_tag', [
    html`<script>`,
    html`<img>`,
    html`</style>`,
    html`<p`,
    html`<p class="a>`,
    html`<!doctype html>`,
    html`<!-- a`,
    html`<p/onclick=x>`,
    html`</p id=a>`,
    html`<svg><foreignObject>`,
  ])
})

test('attributes that load, run or forge are refused', () => {
  refuses('unsafe_attribute', [
    html`<p onclick="x()">`,
    html`<p onclick=${'x()'}>`,
    html`<p onclick="a${go}">`,
    html`<p onload=${go}>`,
    html`<p onclick=${go} onclick=${go}>`,
    html`<p style="">`,
    html`<form action="/">`,
    html`<a xlink:href="#">`,
    html`<p data-gr-click="h0">`,
    html`<rect fill="url(/a)">`,
    html`<input name=${'parentNode'}>`,
  ])
})

test('links stay on the site', () => {
  const away = [
    'javascript:x',
    'https://a.test',
    '//a.test',
    '/\\a.test',
    '/\t/a.test',
    ' /a',
    '/a ',
    '',
  ]
  refuses('unsafe_attribute', [
    ...away.map((url) => html`<a href=${url}>`),
    html`<a href="/${'/a.test'}">`,
  ])
  gives(html`<a href="/&#47;a.test">`, '<a href="/&amp;#47;a.test">')
  gives(html`<a href="/s?a=1&amp;b=${'é'}&c">`, '<a href="/s?a=1&amp;b=é&amp;c">')
})

test('a slot anywhere else is refused', () => {
  refuses('unsafe_interpolation', [
    html`<${'p'}>`,
    html`</${'p'}>`,
    html`<h${1}>`,
    html`<p ${'id'}=a>`,
    html`<p on${'click'}=a>`,
    html`<p id=a${1}>`,
    html`<p id=${1}a>`,
    html`<p id=${1}${2}>`,
    html`<p>${go}`,
    html`<p id=${go}>`,
    html`<p id=${html``}>`,
    html`<input checked="${false}">`,
  ])
})

test('what is not a UI, or renders none, is an error value', () => {
  const errorOf = (render) => createGeneratedUi(render).unwrap().render().unwrapError()
  const endless = []
  endless.push(endless)
  assert.equal(
    createGeneratedUi({ strings: ['<p>'], values: [] }).unwrapError().code,
    'invalid_component',
  )
  assert.equal(errorOf(() => '<p>').code, 'invalid_render')
  assert.match(errorOf(async () => html``).message, /cannot be async/)
  assert.match(errorOf(() => html`${[html``].join('')}`).message, /not a string/)
  assert.match(errorOf(() => html`${endless}`).message, /nested too deeply/)
})
