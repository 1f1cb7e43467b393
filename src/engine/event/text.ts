/** Text that PostgreSQL can store: each NUL and lone surrogate becomes U+FFFD. */
export function storableText(text: string): string {
  return text.toWellFormed().replaceAll('\0', '\uFFFD')
}

/** A value as a message shows it: quoted, escaped and short. */
export function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? 'nothing'
  return text.length > 80 ? `${text.slice(0, 77).toWellFormed()}...` : text
}

/** Names an event in a message. */
export function describeEvent({ type, id, source }: { type: string; id: string; source: string }): string {
  return `${quote(type)} ${quote(id)} from ${quote(source)}`
}
