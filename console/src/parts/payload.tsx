import { type ReactNode, useMemo } from 'react'

const TOKEN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/g
/** Beyond this, a payload is shown as it came, since an element for each token would stall the page. */
const LONGEST_LAID_OUT = 32_000

export function Payload({ text, label }: { text: string; label?: string }): ReactNode {
  const content = useMemo(
    () => (text.length <= LONGEST_LAID_OUT && isJson(text) ? layOut(text) : text),
    [text],
  )
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and must do so by keyboard
    <section className="payload" aria-label={label ?? 'Payload'} tabIndex={0}>
      {label && <small className="faint">{label}</small>}
      <pre>{content}</pre>
    </section>
  )
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text)
    return true
  } catch {
    return false
  }
}

/** Indents the tokens as they were written. Parsing them would round a long number. */
function layOut(json: string): ReactNode[] {
  const tokens = [...json.matchAll(TOKEN)]
  let depth = 0
  const newLine = (change: number) => {
    depth += change
    return `\n${'  '.repeat(Math.min(depth, 64))}`
  }
  return tokens.map(({ 0: token, index }, place) => {
    if (token === '{' || token === '[') return token + newLine(1)
    if (token === '}' || token === ']') return newLine(-1) + token
    if (token === ',') return token + newLine(0)
    if (token === ':') return ': '
    if (!token.startsWith('"'))
      return (
        <span key={index} className="literal">
          {token}
        </span>
      )
    return (
      <span key={index} className={tokens[place + 1]?.[0] === ':' ? 'name' : 'string'}>
        "<bdi>{token.slice(1, -1)}</bdi>"
      </span>
    )
  })
}
