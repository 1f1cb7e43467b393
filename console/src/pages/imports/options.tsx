import type { ComponentProps, ReactNode } from 'react'
import type { ImportOptions } from '#dist/retail/import/options'
import { Field } from '../../parts/field'

type Option = Omit<ComponentProps<typeof Field>, 'name'>
type Options = { [Name in keyof ImportOptions]?: Option }

const UNSAID = ['', 'As the file shows'] as const

const USUAL = {
  as: {
    label: 'The rows are',
    required: true,
    choices: [
      ['', 'Choose…'],
      ['sales', 'Sales, which lower stock'],
      ['receipts', 'Receipts, which raise it'],
      ['movements', 'Movements, with their signs'],
      ['counts', 'Counts, which set it'],
      ['products', 'Products'],
    ],
  },
  branch: { label: 'Branch, if the file names none' },
  zone: { label: 'Zone of times without an offset', placeholder: 'Such as Europe/London', list: 'zones' },
} satisfies Options

const FURTHER = {
  map: { label: 'Columns by role', placeholder: 'sku=Item,quantity=Sold' },
  sheet: { label: "The workbook's sheet" },
  encoding: { label: 'Encoding', placeholder: 'UTF-8' },
  decimal: { label: 'Decimal mark', choices: [UNSAID, ['point', 'Point: 1.5'], ['comma', 'Comma: 1,5']] },
  dateOrder: {
    label: 'Order of a date',
    choices: [UNSAID, ['dmy', 'Day first'], ['mdy', 'Month first'], ['ymd', 'Year first']],
  },
  at: { label: 'Time of every row', placeholder: 'If there is no time column' },
  timeOfDay: { label: 'Time of rows with only a date', placeholder: 'Such as 21:30' },
  till: { label: 'Till', placeholder: "Keeps tills' equal rows apart" },
  source: { label: "Source of the rows' live events" },
  duplicates: {
    label: 'A SKU twice in a count',
    choices: [
      ['', 'Stops the import'],
      ['sum', 'Is added up'],
      ['recount', 'Is a recount'],
    ],
  },
  full: { label: 'Set the unlisted SKUs to 0', type: 'checkbox' },
  afterMovements: { label: "The count follows its day's movements", type: 'checkbox' },
  skipShared: { label: 'Rows shared with earlier files are the same sales', type: 'checkbox' },
  besideLive: { label: 'The rows were not also sent live', type: 'checkbox' },
  besideImports: { label: 'The rows only look like imported ones', type: 'checkbox' },
  codesAsWritten: { label: 'Take the codes as written', type: 'checkbox' },
} satisfies Required<Omit<Options, keyof typeof USUAL | 'dryRun'>>

/** A message names the options that would settle a doubt by their flags, so each field shows its own, and stands out when it is named. */
export function OptionFields({ problem = '' }: { problem?: string }): ReactNode {
  const flags: string[] = problem.match(/--[a-z-]+/g) ?? []
  const fields = (options: Options) =>
    Object.entries(options).map(([name, option]) => (
      <Field
        key={name}
        name={name}
        hint={<code>{flagOf(name)}</code>}
        className={flags.includes(flagOf(name)) ? 'named' : ''}
        {...option}
      />
    ))
  return (
    <>
      <div className="fields">{fields(USUAL)}</div>
      <details
        ref={(details) => {
          if (details && Object.keys(FURTHER).some((name) => flags.includes(flagOf(name))))
            details.open = true
        }}
      >
        <summary>More options</summary>
        <div className="fields">{fields(FURTHER)}</div>
      </details>
      <datalist id="zones">
        {Intl.supportedValuesOf('timeZone').map((zone) => (
          <option key={zone} value={zone} />
        ))}
      </datalist>
    </>
  )
}

function flagOf(name: string): string {
  return `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`
}
