import { expect, test } from 'vitest'
import { query } from '../../scripts/postgres.js'
import { range } from '../support/notes-app.mjs'
import { evenkeel, flags, serve, TOKEN } from '../support/processes.js'
import {
  count,
  everyPage,
  minutesAgo,
  movement,
  newSku,
  request,
  stockEvent,
  stockService,
  WAIT,
} from '../support/retail.js'
import { describePostgres, describeStores, postgresStore } from '../support/stores.js'

describeStores('Reports', (newStore) => {
  const service = stockService(newStore)
  const send = (...events) => service.post(events, WAIT)
  const totals = async (sku, zone) =>
    (await everyPage(service, `/v1/daily-totals?sku=${sku}&zone=${zone}&from=2026-03-01&to=2026-03-31`)).map(
      ({ branch, day, added, removed, net }) => `${branch} ${day} +${added} -${removed} = ${net}`,
    )

  test('a receipt at 21:00 in New York belongs to that local day, and a late event corrects its own', async () => {
    const sku = newSku()
    await send(movement(sku, 10, '2026-03-04T21:00:00-05:00'), movement(sku, -1, '2026-03-05T00:00:00-05:00'))
    expect(await totals(sku, 'America/New_York')).toEqual([
      'A 2026-03-04 +10 -0 = 10',
      'A 2026-03-05 +0 -1 = -1',
    ])
    expect(await totals(sku, 'UTC')).toEqual(['A 2026-03-05 +10 -1 = 9'])
    expect(await service.onHand(sku, '&asOf=2026-03-04&zone=America/New_York')).toEqual({ A: '10' })
    expect(await service.onHand(sku, '&asOf=2026-03-04&zone=UTC')).toEqual({ A: '0' })

    await send(
      count(sku, 50, '2026-03-06T12:00:00Z'),
      movement(sku, '-2.5', '2026-03-04T23:59:59.999999-05:00'),
      stockEvent('MovementRecorded', sku, { branch: 'B', delta: 1 }, { time: '2026-03-01T05:00:00Z' }),
    )
    expect(await totals(sku, 'America/New_York')).toEqual([
      'A 2026-03-04 +10 -2.5 = 7.5',
      'A 2026-03-05 +0 -1 = -1',
      'B 2026-03-01 +1 -0 = 1',
    ])
    const args = [
      'stock',
      '--url',
      service.url,
      '--sku',
      sku,
      '--as-of',
      '2026-03-04',
      '--zone',
      'America/New_York',
    ]
    expect((await evenkeel(args, { env: { EVENKEEL_TOKEN: TOKEN } })).stdout).toMatch(/ A +7\.5 /)
  })

  test('the day on which the clocks go forward has 23 hours', async () => {
    const sku = newSku()
    const hourly = range(72).map((hour) => new Date(Date.parse('2026-03-07T05:00:00Z') + hour * 3600_000))
    await send(...hourly.map((time) => movement(sku, 1, time.toISOString())))
    expect((await totals(sku, 'America/New_York')).map((line) => line.split(' ').at(-1))).toEqual([
      '24',
      '23',
      '24',
      '1',
    ])
  })

  test("a count's variance is from the book figure, and is corrected as late entries arrive", async () => {
    const sku = newSku()
    const at = (hour) => `2026-03-04T${hour}:00:00Z`
    const variances = async () =>
      (await everyPage(service, `/v1/variances?sku=${sku}&zone=UTC&from=2026-03-04&to=2026-03-04`)).map(
        ({ quantity, book, variance }) => `${quantity} - ${book} = ${variance}`,
      )
    await send(
      movement(sku, 100, at(10)),
      count(sku, 90, at(14)),
      movement(sku, -5, at(15)),
      count(sku, 85, at(16)),
    )
    expect(await variances()).toEqual(['90 - 100 = -10', '85 - 85 = 0'])
    await send(
      movement(sku, -7, at(14)),
      count(sku, 99, at(12)),
      count(sku, 86, at(16)),
      count(sku, 1, minutesAgo(1)),
    )
    expect(await variances()).toEqual(['99 - 100 = -1', '90 - 92 = -2', '85 - 85 = 0', '86 - 85 = 1'])
    const history = await everyPage(service, `/v1/movements?sku=${sku}`)
    expect(history.flatMap(({ variance }) => variance ?? [])).toEqual(['-1', '-2', '0', '1', '-85'])
  })
})

describePostgres('Branches', () => {
  test('are heard by their own live events, and alert when they fall silent or their clock is ahead', async () => {
    const store = await postgresStore()
    const server = await serve({ ...store, 'silent-after': '2' })
    const from = (branch, event) => ({
      ...event,
      source: `/branches/${branch}/till`,
      data: { ...event.data, branch },
    })
    const quiet = range(22).map((n) => `Q${n}`)
    const started = Math.floor(Date.now() / 1000) * 1000
    await server.post(
      [
        ...[...quiet, 'CLOSED'].map((branch) => from(branch, request('S', -1))),
        from('FAST', count('S', 1, minutesAgo(-5))),
        { ...from('FILED', movement('S', 1)), importid: 'i' },
        stockEvent('ReservationRequested', 'S', { branch: 'WEB', reservation: 'r', quantity: 1 }),
      ],
      WAIT,
    )
    const branches = await everyPage(server, '/v1/branches', 10)
    expect(branches.map(({ branch }) => branch)).toEqual(['CLOSED', 'FAST', ...quiet.sort()])
    expect(Date.parse(branches[0].lastHeardAt)).toBeGreaterThanOrEqual(started)
    const alerts = async () => (await server.call('/v1/status')).body.alerts
    expect(await alerts()).toMatchObject([{ kind: 'wrong-clock', subject: 'FAST' }])

    await query(
      store.database,
      `update evenkeel_stock__1.signals set at = at - case branch when 'CLOSED' then interval '40 days' else '3 hours' end
       where branch <> 'FAST'`,
    )
    await server.post(from('Q0', request('S', 1)), WAIT)
    const silent = (await alerts()).filter(({ kind }) => kind === 'silent-branch')
    expect(silent).toHaveLength(21)
    expect([silent[0], silent[20]]).toMatchObject([{ subject: 'Q1' }, { count: 1 }])
    expect((await evenkeel(['status', ...flags(store)])).stdout).not.toContain('silent-branch')
  })

  test('the audit finds a reserved or in-transit figure that its holds and transfers do not give', async () => {
    const store = await postgresStore()
    const server = await serve(store)
    await server.post(
      [
        request('S', 5),
        stockEvent('TransferRequested', 'S', { transfer: 't', from: 'A', to: 'B', quantity: 2 }),
      ],
      WAIT,
    )
    const mismatches = async () =>
      (await server.call('/v1/audit')).body.consumers[0].mismatches.map(({ message }) => message)
    expect(await mismatches()).toEqual([])
    await query(
      store.database,
      "update evenkeel_stock__1.levels set in_transit = 0, reserved = (branch = 'A')::int",
    )
    expect(await mismatches()).toEqual([
      'S at A has 1 reserved and 0 in transit, and its history gives 0 and 0.',
      'S at B has 0 reserved and 0 in transit, and its history gives 0 and 2.',
    ])
  })
})
