// How long each page of the console takes to show its data, in Chromium, on a large store.

import type { Page } from 'playwright-core'
import { launchChromium } from '../scripts/chromium.js'
import { createDatabase } from '../scripts/postgres.js'
import { fillForConsole } from './console-store.js'
import { median, onPostgres, sizes, whole } from './figures.js'
import { serve } from './server.js'

const { movements, parked, rounds } = sizes({ movements: 2_000_000, parked: 100_000, rounds: 9 })

/** Each page's address, and text that it shows only once it has its data. */
const PAGES: Record<string, [address: string, shows: string]> = {
  Overview: ['', 'Hottest keys'],
  'Parked keys': ['parked', 'Waits for version 1'],
  'Parked, a reason that none has': ['parked?reason=reset', 'No such key'],
  'A parked key': ['key?consumer=orders&key=STUCK-7', 'Waiting events'],
  "A SKU's events": ['key?consumer=stock&key=SKU-7', 'applied'],
  "The hot SKU's events": ['key?consumer=stock&key=HOT', 'applied'],
  'Find a key that is nowhere': ['find?key=NOWHERE', 'It has read no event'],
  'Find an event': ['find?source=/warehouse&id=hot-1', 'Ingested'],
  'Dead letters': ['set-aside', 'There are none'],
  Decisions: ['decisions', 'Skipped version 1'],
  Replays: ['replays', 'check'],
  'A replay': ['replay?consumer=orders&name=check', 'No row differs'],
  Effects: ['effects', 'The receiver is gone'],
  'Effects, a state that none has': ['effects?state=cancelled', 'No effect matches'],
  Levels: ['stock', 'On hand'],
  'Levels by name': ['stock?text=rice', 'Basmati'],
  'Levels, no match': ['stock?text=nothing', 'No level matches'],
  'Levels at a branch': ['stock?branch=B7', 'Levels'],
  'Negative levels': ['stock?only=negative', 'negative'],
  'Low levels by name, no match': ['stock?only=low&text=pack', 'No level matches'],
  'Low levels': ['stock?only=low', 'low'],
  'The hot level': ['level?sku=HOT&branch=WAREHOUSE', 'On hand over time'],
  Branches: ['branches', 'Last heard'],
  Transfers: ['transfers', 'Damaged'],
  Orders: ['orders', 'Version'],
  'Orders, a status that none has': ['orders?status=cancelled', 'No order matches'],
  Imports: ['imports', 'Nothing has been imported'],
}

/** Runs in the page: waits for the frame in which it shows the text, and has no request under way. */
const SHOWN = `
  let pending = 0
  const send = fetch
  fetch = (...request) => (pending++, send(...request).finally(() => pending--))
  async function shown(text) {
    const deadline = performance.now() + 20000
    for (let main; ; ) {
      await new Promise(requestAnimationFrame)
      main = document.querySelector('main')
      if (main?.querySelector('.failure') || performance.now() > deadline) throw new Error(main?.innerText)
      if (pending === 0 && main?.textContent.includes(text) && !main.querySelector('.loading')) break
    }
    await new Promise((painted) => setTimeout(painted))
    return performance.now()
  }`

/** From the click. The console is loaded anew first, so that it has no answer at hand. */
async function timeToShow(page: Page, url: string, [address, shows]: [string, string]): Promise<number> {
  await page.goto(`${url}/#/nowhere`)
  await page.reload()
  await page.evaluate("shown('No such page')")
  return page.evaluate(`{
    const started = performance.now()
    location.hash = ${JSON.stringify(`/${address}`)}
    shown(${JSON.stringify(shows)}).then((ended) => ended - started)
  }`)
}

/** From the start of the navigation, with the console's files in the browser's cache. */
async function timeToLoad(page: Page, url: string): Promise<number> {
  await page.goto('about:blank')
  await page.goto(url, { waitUntil: 'commit' })
  return page.evaluate("shown('Hottest keys')")
}

await onPostgres(async (serverUrl) => {
  const database = await createDatabase(serverUrl)
  console.log(await fillForConsole(database, movements, parked))

  const { link, stop } = await serve(['--database', database], 'ignore')
  const browser = await launchChromium()
  try {
    const page = await browser.newPage()
    await page.addInitScript(`${SHOWN}\nwindow.shown = shown`)
    await page.goto(link.href)
    await page.getByRole('heading', { name: 'Overview' }).waitFor()

    console.log(`Milliseconds until a page shows its data: the median of ${rounds}, and the slowest`)
    const { origin } = link
    async function report(name: string, measure: () => Promise<number>): Promise<void> {
      const times: number[] = []
      for (let round = 0; round < rounds; round++) times.push(await measure())
      console.log(
        `${name.padEnd(38)}${whole(median(times)).padStart(6)}${whole(Math.max(...times)).padStart(6)}`,
      )
    }
    for (const [name, wanted] of Object.entries(PAGES))
      await report(name, () => timeToShow(page, origin, wanted))
    await report('Loading the console, to the overview', () => timeToLoad(page, origin))
  } finally {
    await browser.close()
    await stop()
  }
})
