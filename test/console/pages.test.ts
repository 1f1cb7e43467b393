import { expect, test } from 'vitest'
import { describeInBrowser, linkOf } from '../support/browser.js'
import { evenkeel, flags, launch, serve, TOKEN } from '../support/processes.js'
import { httpReceiver } from '../support/receivers.js'
import { keysFor, minutesAgo, orderEvent, orderOf, product, stockEvent, WAIT } from '../support/retail.js'
import { anyStore, embeddedStore } from '../support/stores.js'

const MARKUP = '<IMG SRC=X ONERROR=ALERT(1)>'
const PERSIAN = 'چای سیاه!'
const NOTE = 'POS نسخه را گم کرد.'
const key = encodeURIComponent(MARKUP)

/** Every page, with text that it must show of the store below. */
const PAGES = {
  '': `The first is ${MARKUP}`,
  parked: 'versions 2 to 9007199254740992',
  [`key?consumer=orders&key=${key}`]: /9007199254740993.*"price": 0.10000000000000000001/s,
  'set-aside?list=conflicts': MARKUP,
  decisions: '<script>alert(1)</script>',
  [`find?key=${key}`]: '1 event waiting',
  'find?source=/tills/1&id=count': '"quantity": 999999999999.999999',
  replays: 'check',
  'replay?consumer=stock&name=check': 'No row differs',
  effects: `order.created ${MARKUP}`,
  stock: new RegExp(`<b>bold</b>.*${PERSIAN}.*999,999,999,999.999999`, 's'),
  [`level?sku=${key}&branch=B`]: '<i>sold</i>',
  branches: /B\s+\d+ (s|min) ago/,
  transfers: '<u>t</u>',
  orders: MARKUP,
  imports: '<b>.csv',
  import: 'Import a file',
}

async function awkwardServer() {
  const receiver = await httpReceiver(() => 410)
  const server = await serve({ ...(await anyStore()), webhook: receiver.url })
  const time = minutesAgo(5)
  const counted = stockEvent('Counted', 'TEA', { quantity: 0 }, { id: 'count', time })
  const far = orderEvent(MARKUP, '9007199254740993', 'Paid', { price: 0 })
  const events = [
    product(MARKUP, '<b>bold</b>'),
    product('TEA', PERSIAN),
    stockEvent(
      'MovementRecorded',
      MARKUP,
      { branch: 'B', delta: -1, reason: '<i>sold</i>' },
      { time, id: 'sale' },
    ),
    stockEvent('MovementRecorded', MARKUP, { branch: 'B', delta: -2 }, { time, id: 'sale' }),
    stockEvent('AdjustmentRequested', 'RICE', { delta: 1 }),
    stockEvent('TransferRequested', 'RICE', { transfer: '<u>t</u>', from: 'A', to: 'B', quantity: 1 }),
    orderOf(MARKUP, [['SALT', 1]]),
    orderEvent('B', 2, 'Paid'),
    orderEvent('C', 2, 'Paid'),
  ].map((event) => JSON.stringify(event))
  events.push(JSON.stringify(counted).replace('"quantity":0', '"quantity":999999999999.999999'))
  events.push(JSON.stringify(far).replace('"price":0', '"price":0.10000000000000000001'))
  expect((await server.post(`[${events}]`, WAIT)).status).toBe(200)
  for (const [path, body] of [
    ['parked/orders/B/skip', '{"note": "<script>alert(1)</script>"}'],
    ['parked/orders/C/skip', JSON.stringify({ note: NOTE })],
    ['imports/files?as=counts&name=<b>.csv', `sku,branch,quantity,time\nOIL,A,1,${time}\n`],
    ['replays/stock', '{"into": "check"}'],
  ])
    expect((await server.call(`/v1/${path}`, { method: 'POST', body, headers: WAIT })).status).toBe(200)
  return server
}

describeInBrowser('The console', (open) => {
  test('shows markup as text and every digit, on every page, wide and light or narrow and dark', {
    tags: 'slow',
  }, async () => {
    const server = await awkwardServer()
    const page = await open(await linkOf(server))
    await page.shows('Overview')
    for (const [colorScheme, width] of [
      ['light', 1280],
      ['dark', 360],
    ]) {
      await page.emulateMedia({ colorScheme })
      await page.setViewportSize({ width, height: 800 })
      for (const [address, text] of Object.entries(PAGES)) {
        await page.visit(address)
        await page.shows(text)
        const overflows = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)
        const made = await page.locator('main :is(img, script, u)').count()
        expect({ address, overflows, made, barriers: await page.barriers() }).toEqual({
          address,
          overflows: false,
          made: 0,
          barriers: [],
        })
      }
    }
  })

  test('sets Persian from right to left, and its policy lets no markup in', async () => {
    const server = await awkwardServer()
    const page = await open(await linkOf(server))
    await page.shows('Overview')
    await page.visit('stock')
    const [first, last] = await page.getByText(PERSIAN).evaluate(({ firstChild: text }) =>
      [0, text.length - 1].map((at) => {
        const range = new Range()
        range.setStart(text, at)
        range.setEnd(text, at + 1)
        return range.getBoundingClientRect().x
      }),
    )
    expect(last).toBeLessThan(first)
    await page.visit('decisions')
    expect(await page.locator('bdi:dir(rtl)').allInnerTexts()).toEqual([NOTE])

    await expect(page.evaluate("document.body.innerHTML = '<b>'")).rejects.toThrow('TrustedHTML')
    expect((await fetch(server.url)).headers.get('content-security-policy')).toMatch(
      /^default-src 'none'; script-src 'self';/,
    )
    page.faults.length = 0
  })

  test('offers a read-only key no action on any page, and turns a branch away', {
    tags: 'slow',
  }, async () => {
    const server = await awkwardServer()
    const [[reader], [branch]] = [await keysFor(server), await keysFor(server, 'A')]
    const page = await open(server.url)
    await page.signIn('wrong')
    await page.shows('This token is not valid')
    await page.signIn(branch.token)
    await page.shows('The console needs the admin token or a read-only key')
    await page.signIn(reader.token)
    await page.shows('Read-only', 'aside')

    for (const [address, text] of Object.entries({ ...PAGES, 'parked?reason=gap': MARKUP })) {
      await page.visit(address)
      await page.shows(text)
      const buttons = await page.locator('main :is(button, [type=file], [href="#/import"])').allInnerTexts()
      expect({ address, actions: buttons.filter((label) => !/^(Find the .*)?$/.test(label)) }).toEqual({
        address,
        actions: [],
      })
    }
    await server.call(`/v1/keys/${reader.id}/revoke`, { method: 'POST' })
    await page.shows(/Sign in to Evenkeel.*your key was revoked/s)
  })

  test('lets a link in once, keeps no admin token, and outlasts its server', { tags: 'slow' }, async () => {
    const store = await embeddedStore()
    const server = await serve(store)
    const link = await linkOf(server)
    const page = await open(link)
    await page.shows('No alerts are open')
    expect(page.url()).toBe(`${server.url}/#/`)

    const other = await open(link)
    await other.shows('This link has been used')
    await other.goto((await evenkeel(['console', ...flags(store)])).stdout.trim())
    await other.shows('Overview')
    await other.getByRole('button', { name: 'Sign out' }).click()
    await other.signIn(TOKEN)
    await other.shows('Overview')
    expect(await other.evaluate(() => JSON.stringify(localStorage))).not.toContain(TOKEN)

    await server.kill()
    await page.shows(/The server does not answer.*may be out of date.*Consumers/s)
    await page.getByRole('link', { name: 'Orders' }).click()
    await page.shows('Not available now')
    expect(await evenkeel(['console', ...flags(store)])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('needs a server'),
    })

    launch(['serve', '--port', new URL(server.url).port, ...flags(store)], { env: { EVENKEEL_TOKEN: TOKEN } })
    await page.shows(/^Orders.*There are no orders yet/s)
  })
})
