import type { ConsumerStatus } from 'evenkeel'
import type { ReactNode } from 'react'
import { count } from '../../format'
import { Card } from '../../parts/layout'
import { Table } from '../../parts/table'
import { Badge, Prose } from '../../parts/text'

export function parkedKeys({ parked }: ConsumerStatus): number {
  return Object.values(parked).reduce((sum, keys) => sum + keys)
}

export function Consumers({ consumers }: { consumers: ConsumerStatus[] }): ReactNode {
  const findings = consumers.flatMap(({ name, findings }) =>
    findings.map((finding) => ({ name, ...finding })),
  )
  return (
    <>
      <Card title="Consumers">
        <Table
          rows={consumers}
          keyOf={({ name }) => name}
          columns={[
            ['Consumer', ({ name }) => <strong>{name}</strong>],
            [
              'Streams and their ordering',
              ({ streams }) => (
                <div className="row">
                  {streams.map(({ name, ordering }) => (
                    <Badge key={name} of="stream">
                      <b>{name}</b> · {ordering}
                    </Badge>
                  ))}
                </div>
              ),
              'wide',
            ],
            ['Mode', ({ mode }) => <Badge of={mode} />],
            [
              'Workers',
              ({ workers }) => <span className={workers === 0 ? 'negative' : ''}>{workers}</span>,
              'figure',
            ],
            ['Lag', ({ lag }) => count(lag), 'figure'],
            ['Parked', (one) => count(parkedKeys(one)), 'figure'],
            ['Applied', ({ applied }) => count(applied), 'figure'],
            ['Refused', ({ refused }) => count(refused), 'figure'],
          ]}
        />
      </Card>
      {findings.length > 0 && (
        <Card title="What enforcing would have acted on">
          <Table
            rows={findings}
            keyOf={({ name, stream, kind }) => [name, stream, kind]}
            columns={[
              ['Finding', ({ kind }) => <Badge of={kind} />],
              ['Consumer', ({ name }) => name],
              ['Stream', ({ stream }) => stream],
              ['Latest', ({ example }) => <Prose>{example}</Prose>, 'wide'],
              ['Events', (finding) => count(finding.count), 'figure'],
            ]}
          />
        </Card>
      )}
    </>
  )
}
