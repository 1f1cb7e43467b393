import type { ComponentProps, ReactNode } from 'react'
import { type Choice, Options } from './filters'

interface FieldProps extends Omit<ComponentProps<'input'>, 'children'> {
  label: string
  name: string
  hint?: ReactNode
  /** Makes it a list to choose from. */
  choices?: readonly Choice[]
}

/** A labelled control of a form, whose value is read from the form's data. */
export function Field({ label, hint, choices, className = '', ...input }: FieldProps): ReactNode {
  const { name, defaultValue, required, type } = input
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: either branch is a control
    <label className={`field ${type === 'checkbox' ? 'tick' : ''} ${className}`}>
      <span>{label}</span>
      {choices ? (
        <select {...{ name, defaultValue, required }}>
          <Options of={choices} />
        </select>
      ) : (
        <input dir="auto" autoComplete="off" spellCheck={false} {...input} />
      )}
      {hint && <small>{hint}</small>}
    </label>
  )
}

/** A form's values, without those that are left empty. */
export function valuesOf(form: HTMLFormElement): Partial<Record<string, string>> {
  const entries = [...new FormData(form)].filter(
    ([, value]) => typeof value === 'string' && value.trim() !== '',
  )
  return Object.fromEntries(entries) as Record<string, string>
}
