import { rmSync } from 'node:fs'
import { expect, test } from 'vitest'
import { describeInBrowser, linkOf } from '../support/browser.js'
import { admin, createTopic, produce, topicOf } from '../support/kafka.js'
import { version } from '../support/notes-app.mjs'
import { evenkeel, flags, ROOT, serve, TOKEN } from '../support/processes.js'
import { appendRaw } from '../support/raw-log.js'
import { httpReceiver } from '../support/receivers.js'
import { created, movement, orderEvent, WAIT } from '../support/retail.js'
import { anyStore, kafkaAddress, kafkaStore, scratchFile } from '../support/stores.js'

const FUSSY = `${ROOT}test/support/fussy-app.mjs`

const asEvent = (event) => ({ specversion: '1.0', ...event })
const timeline = (page) =>
  page.locator('.timeline li').evaluateAll((runs) => runs.map((run) => run.ariaLabel))

async function fussyServer(store) {
  const broken = scratchFile('')
  const server = await serve({ ...store, app: FUSSY }, { env: { EVENKEEL_TOKEN: TOKEN, BROKEN: broken } })
  return { ...server, mend: () => rmSync(broken) }
}

describeInBrowser('In the console, an operator', (open) => {
  test('mends a gap with the keyboard alone, and the decision is on record', async () => {
    const server = await serve(await anyStore())
    await server.post([created('A/17?'), orderEvent('A/17?', 4, 'Cancelled')], WAIT)
    const page = await open(await linkOf(server))
    async function press(name) {
      const focused = () => page.evaluate(() => document.activeElement.textContent)
      for (let tabs = 0; !(await focused()).startsWith(name); tabs++) {
        expect(tabs).toBeLessThan(40)
        await page.keyboard.press('Tab')
      }
      await page.keyboard.press('Enter')
    }

    await page.shows(/The oldest for/)
    await press('Parked keys')
    await page.shows('Waits for versions 2 to 3')
    await press('A/17?')
    await expect
      .poll(() => timeline(page))
      .toEqual(['applied: version 1', 'missing: versions 2 to 3', 'waiting: version 4'])
    await page.shows('"type": "OrderCancelled"')

    await press('Skip the gap')
    await page.shows(/What will be lost\s+Whatever versions 2 to 3 held will never apply/, 'dialog')
    await page.keyboard.press('Escape')
    expect((await server.call('/v1/decisions')).body.items).toEqual([])

    await page.keyboard.press('Enter')
    await page.dialog.waitFor()
    await page.keyboard.press('Enter')
    await page.keyboard.press('Tab')
    await page.keyboard.type('Lost in the outage')
    await page.keyboard.press('Tab')
    await page.keyboard.type('night shift\n')
    await expect
      .poll(() => timeline(page))
      .toEqual(['applied: version 1', 'skipped: versions 2 to 3', 'applied: version 4'])
    expect((await server.call('/v1/orders/A%2F17%3F')).body.status).toBe('cancelled')
    await press('Decisions')
    await page.shows(/Decisions.*skip\s+night shift.*Skipped versions 2 to 3\.\s+Lost in the outage/s)
  })

  test('gets a confirmation again however soon after closing it', async () => {
    const server = await serve(await anyStore())
    await server.post([created('A'), orderEvent('A', 3, 'Cancelled')], WAIT)
    const page = await open(await linkOf(server))
    await page.shows('Overview')
    await page.visit('parked?reason=gap')
    const skip = page.button('Skip 1 gap on this page')
    await skip.click()
    await page.dialog.waitFor()
    // A browser reports the closing later, and a key or a click can overtake that.
    await skip.evaluate(async (button) => {
      const dialog = document.querySelector('dialog')
      dialog.close()
      button.click()
      await new Promise((resolve) => dialog.addEventListener('close', resolve))
    })
    await page.confirm()
    await page.shows(/Skipped 1/, '.reports')
  })

  test('cannot act on another trouble than the one that the confirmation showed', async () => {
    const server = await fussyServer(await anyStore())
    const page = await open(await linkOf(server))
    await page.shows('Overview')
    const send = (...events) => server.post(events.map(asEvent), WAIT)

    for (const [key, button, second] of [
      ['a', 'Skip version 1', {}],
      ['..', 'Skip version 1', {}],
      ['b', 'Discard the event', { data: { n: 2, fail: 'it' } }],
    ]) {
      await send(version(2, key, second), version(4, key))
      await page.visit(`key?consumer=notes&key=${key}`)
      await page.button(button).click()
      await send(version(1, key))
      await page.dialog.getByRole('button', { name: button }).click()
      await page.shows('Nothing was done', 'dialog')
    }
    expect((await server.call('/v1/decisions')).body.items).toEqual([])

    await send(version(6, 'a'))
    await page.visit('parked?reason=gap')
    await page.button('Skip 2 gaps on this page').click()
    await send(version(3, 'a'))
    await page.confirm()
    await page.shows('Skipped 1 of 2 gaps', '.reports')
    expect((await server.call('/v1/decisions')).body.items).toMatchObject([
      { key: '..', detail: 'Skipped version 3.' },
    ])

    await page.visit('?consumer=')
    await page.shows(/Parked keys\s+2.*Open alerts/s)
  })

  test("goes from an own app's alerts to a retry, a reset and a mended dead letter, and has no stock pages", async () => {
    const store = await anyStore()
    await evenkeel(['migrate', ...flags(store), '--app', FUSSY])
    await appendRaw(store, 'notes', ['{"id": "torn", "n": 12345678901234567890'])
    const server = await fussyServer(store)
    const failing = version(1, '..', { data: { n: 1, fail: '<img src=x onerror=alert(1)>' } })
    await server.post(
      [failing, version(1, 'b'), version(1, 'b', { id: 'again', data: { n: 7 } })].map(asEvent),
      WAIT,
    )
    const page = await open(await linkOf(server))
    await page.shows(/notes · version\s+enforce/)
    expect(await page.getByRole('navigation', { name: 'Main' }).innerText()).not.toMatch(
      /stock|Levels|Imports/i,
    )

    await page.getByRole('link', { name: 'Open failed' }).click()
    await page.shows(/Cannot take <img src=x onerror=alert\(1\)>\s+Noted/)
    server.mend()
    await page.button('Retry').click()
    await page.confirm()
    await expect.poll(() => timeline(page)).toEqual(['applied: version 1'])

    await page.visit('')
    await page.getByRole('link', { name: 'Open reset' }).click()
    await page.button('Accept the reset').click()
    await page.confirm()
    await page.shows('The key has gone on', '.reports')

    await page.visit('')
    await page.getByRole('link', { name: 'Open dead-letter' }).click()
    await page.button('Details').click()
    await page.shows('{"id": "torn", "n": 12345678901234567890')
    await page.button('Send a mended copy').click()
    await page.dialog.getByRole('textbox').fill(JSON.stringify(asEvent(version(1, 'c'))))
    await page.confirm()
    await page.shows('applied', '.reports')
    expect((await server.call('/v1/status')).body).toMatchObject({ parked: 0, consumers: [{ applied: 4 }] })

    await page.visit('stock')
    await page.shows('No such page')
  })

  test.skipIf(!kafkaAddress)('accepts what Kafka lost, and reading goes on', async () => {
    const store = await kafkaStore()
    const topic = await createTopic({ topic: topicOf(store, 'stock'), partitions: 1 })
    await evenkeel(['migrate', ...flags(store)])
    await produce(
      topic,
      [1, 2, 4].map((delta) => ({ value: movement('TEA', delta), partition: 0 })),
    )
    await admin().deleteRecords({ topics: [{ name: topic, partitions: [{ partition: 0, offset: 2n }] }] })
    const server = await serve(store)
    const page = await open(await linkOf(server))
    await page.getByRole('link', { name: 'Open lost-records' }).click()
    await page.shows(/reading has stopped.*Offsets 0 to 1/s)
    await page.button('Go on without them').click()
    await page.confirm()
    await page.shows('Accepted by "admin"')
    await expect
      .poll(async () => (await server.call('/v1/stock')).body.items)
      .toMatchObject([{ onHand: '4' }])
  })

  test('retries a failed effect, which is then delivered once', async () => {
    const receiver = await httpReceiver((_, count) => (count === 1 ? 410 : 200))
    const server = await serve({ ...(await anyStore()), webhook: receiver.url })
    await server.post(created('A'), WAIT)
    const page = await open(await linkOf(server))
    await page.getByRole('link', { name: 'Open effect-failed' }).click()
    await page.shows(/order.created A\s+webhook\s+failed\s+1\s+The receiver answered 410/)
    await page.button('Retry').click()
    await page.confirm()
    await page.shows('No effect matches')
    await expect.poll(() => receiver.calls.filter(({ body }) => body.type === 'order.created').length).toBe(2)
  })

  test('releases held effects, having given up on one that must not go out', async () => {
    const receiver = await httpReceiver()
    const server = await serve({ ...(await anyStore()), webhook: receiver.url })
    await server.call('/v1/effects/hold', { method: 'POST' })
    await server.post([created('A'), created('B')], WAIT)
    const page = await open(await linkOf(server))
    await page.getByRole('link', { name: 'Open effects-held' }).click()
    await page.shows(/Effects have been held since.*order.created B/s)
    await page
      .getByRole('row', { name: /order.created A/ })
      .getByRole('button', { name: 'Give up' })
      .click()
    await page.confirm()
    expect(receiver.calls).toEqual([])

    await page.button('Release').click()
    await page.confirm()
    await page.shows('No effect is waiting')
    const announced = receiver.calls.filter(({ body }) => body.type === 'order.created')
    expect(announced.map(({ body }) => body.data.id)).toEqual(['B'])
  })
})
