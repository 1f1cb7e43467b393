import type { Loss } from 'evenkeel'
import { CircleCheck } from 'lucide-react'
import type { ReactNode } from 'react'
import { pathOf, post } from '../../data/api'
import { usePage } from '../../data/queries'
import { counted } from '../../format'
import { type Action, ActionButton } from '../../parts/actions'
import { Empty } from '../../parts/layout'
import { List } from '../../parts/table'
import { Badge, Code, Prose, Time } from '../../parts/text'

export function Losses(): ReactNode {
  const losses = usePage<Loss>('losses')
  return (
    <List
      from={losses}
      empty={<Empty icon={CircleCheck} title="Kafka has lost nothing" />}
      columns={[
        ['Topic', ({ topic }) => <Code>{topic}</Code>],
        [
          'State',
          ({ waiting, kind }) =>
            waiting ? <Badge of="failed">reading has stopped</Badge> : <Badge of={kind} />,
        ],
        ['Consumer', ({ consumer }) => consumer],
        ['When', ({ at }) => <Time of={at} />],
        [
          'What',
          ({ detail, accepted }) => (
            <Prose>
              {accepted ? `${detail} Accepted by "${accepted.by}". ${accepted.note ?? ''}` : detail}
            </Prose>
          ),
          'wide',
        ],
        [
          'Actions',
          (loss) => (
            <div className="row">{loss.waiting && <ActionButton look="small" action={accept(loss)} />}</div>
          ),
          'actions',
        ],
      ]}
    />
  )
}

function accept({ consumer }: Loss): Action {
  return {
    verb: 'Go on without them',
    title: `Accept the losses of ${consumer}`,
    body: (
      <p>
        Each partition of this consumer that has stopped goes on from the first record that Kafka still has.
      </p>
    ),
    loss: 'The deleted records will never apply, unless their producers send them again.',
    signed: true,
    async run({ by, note }) {
      const { accepted } = await post<{ accepted: Loss[] }>(pathOf('losses', consumer, 'accept'), {
        by,
        note,
      })
      return `Reading goes on in ${counted(accepted.length, 'partition')}.`
    },
  }
}
