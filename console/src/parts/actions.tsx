import { X } from 'lucide-react'
import {
  createContext,
  type ReactNode,
  type SubmitEvent,
  useCallback,
  useContext,
  useEffect,
  useRef,
  useState,
} from 'react'
import { queryClient } from '../data/queries'
import { useViewer } from '../data/viewer'
import { onNavigate } from '../navigation'
import { Field, valuesOf } from './field'
import { focusPage, Notice } from './layout'
import { Prose } from './text'

const SIGNER = 'evenkeel.by'
const REPORT_FOR_MS = 10_000

export interface Action {
  /** On its button, and on the one that confirms it. */
  verb: string
  title: ReactNode
  /** What it does, and any fields. */
  body: ReactNode
  /** What cannot be had back afterwards. */
  loss?: ReactNode
  /** It goes on record, with who and why. */
  signed?: boolean
  /** Is given the form's values, and returns what to report. */
  run(values: Partial<Record<string, string>>): Promise<string>
}

const OpenAction = createContext<(action: Action) => void>(() => {})

/** A key that can only read gets no button. */
export function ActionButton({
  action,
  look = '',
}: {
  action: Action
  look?: 'primary' | 'small' | ''
}): ReactNode {
  const open = useContext(OpenAction)
  if (useViewer().role !== 'admin') return null
  return (
    <button type="button" className={`button ${look}`} onClick={() => open(action)}>
      {action.verb}
    </button>
  )
}

/** Holds the action as it was when its button was pressed, so that what is confirmed is what was read. */
export function Actions({ children }: { children: ReactNode }): ReactNode {
  const [action, setAction] = useState<Action>()
  // Each press gets a new dialog, since it may come before the browser has reported that the last one closed.
  const [presses, setPresses] = useState(0)
  const open = useCallback((action: Action) => {
    setAction(action)
    setPresses((before) => before + 1)
  }, [])
  const [report, setReport] = useState<{ text: string }>()
  useEffect(() => {
    const timer = report && setTimeout(() => setReport(undefined), REPORT_FOR_MS)
    return () => clearTimeout(timer)
  }, [report])
  return (
    <OpenAction value={open}>
      {children}
      {action && (
        <Confirmation
          key={presses}
          action={action}
          onClose={() => setAction(undefined)}
          onDone={(text) => setReport({ text })}
        />
      )}
      <div className="reports" role="status">
        {report && (
          <p>
            <Prose>{report.text}</Prose>
            <button type="button" aria-label="Dismiss" onClick={() => setReport(undefined)}>
              <X />
            </button>
          </p>
        )}
      </div>
    </OpenAction>
  )
}

interface ConfirmationProps {
  action: Action
  onClose(): void
  onDone(report: string): void
}

function Confirmation({ action, onClose, onDone }: ConfirmationProps): ReactNode {
  const { verb, title, body, loss, signed, run } = action
  const dialog = useRef<HTMLDialogElement>(null)
  const [busy, setBusy] = useState(false)
  const [problem, setProblem] = useState<string>()
  useEffect(() => {
    dialog.current?.showModal()
    return onNavigate(() => dialog.current?.close())
  }, [])

  async function submit(event: SubmitEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault()
    if (busy) return
    const values = valuesOf(event.currentTarget)
    if (values.by) localStorage.setItem(SIGNER, values.by)
    setBusy(true)
    setProblem(undefined)
    try {
      onDone(await run(values))
      if (dialog.current?.open) {
        dialog.current.close()
        // The button that had the focus may be about to go.
        focusPage()
      }
    } catch (error) {
      const { message } = error as Error
      // It may have been closed while this was under way.
      if (dialog.current?.open) setProblem(message)
      else onDone(`${verb} failed. ${message}`)
    }
    setBusy(false)
    void queryClient.invalidateQueries()
  }

  return (
    <dialog ref={dialog} aria-labelledby="action-title" onClose={onClose}>
      <form className="stack" onSubmit={submit}>
        {/* It takes the focus, so that an Enter too many confirms nothing. */}
        <h2 id="action-title" tabIndex={-1}>
          {title}
        </h2>
        {body}
        {loss && (
          <Notice tone="warn">
            <strong>What will be lost</strong>
            <p>{loss}</p>
          </Notice>
        )}
        {signed && (
          <>
            <Field label="Why, for the record" name="note" maxLength={2000} />
            <Field
              label="Your name"
              name="by"
              maxLength={200}
              placeholder="admin"
              defaultValue={localStorage.getItem(SIGNER) ?? ''}
            />
          </>
        )}
        {problem && (
          <Notice tone="bad">
            <Prose>{problem}</Prose>
          </Notice>
        )}
        <footer className="row">
          <button type="button" className="button" onClick={() => dialog.current?.close()}>
            {busy ? 'Close' : 'Go back'}
          </button>
          <button type="submit" className={`button ${loss ? 'danger' : 'primary'}`} aria-disabled={busy}>
            {busy ? 'Working…' : verb}
          </button>
        </footer>
      </form>
    </dialog>
  )
}
