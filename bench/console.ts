// How long each page of the console takes to show its data, in Chromium, on a large store.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import type { Page } from 'playwright-core'
import { launchChromium } from '../scripts/chromium.js'
import { createDatabase } from '../scripts/postgres.js'
import { fillForConsole } from './console-store.js'
import { median, onPostgres, sizes, whole } from './figures.js'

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
  Effects: ['effects', 'order.created'],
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

/** From the click until the frame in which nothing is loading. The page loads anew first, so no answer is at hand. */
async function timeToShow(page: Page, url: string, [address, shows]: [string, string]): Promise<number> {
  await page.goto(`${url}/#/nowhere`)
  await page.reload()
  await page.getByRole('heading', { name: 'No such page' }).waitFor()
  // The overview is the status, which the menu has asked for already. So that it is not let off, it waits for one more.
  const alsoWaited =
    address === ''
      ? "fetch('v1/status', { headers: { authorization: 'Bearer ' + localStorage['evenkeel.token'] } })"
      : '0'
  return page.evaluate(`(async () => {
    const started = performance.now()
    location.hash = ${JSON.stringify(`/${address}`)}
    await ${alsoWaited}
    const main = document.querySelector('main')
    do {
      await new Promise(requestAnimationFrame)
      if (main.querySelector('.failure') || performance.now() - started > 20000) throw new Error(main.innerText)
    } while (main.querySelector('.loading') || !main.textContent.includes(${JSON.stringify(shows)}))
    await new Promise((painted) => setTimeout(painted))
    return performance.now() - started
  })()`)
}

await onPostgres(async (serverUrl) => {
  const database = await createDatabase(serverUrl)
  console.log(await fillForConsole(database, movements, parked))

  const server = spawn(
    process.execPath,
    ['dist/cli/main.js', 'serve', '--port', '0', '--database', database],
    {
      env: { ...process.env, EVENKEEL_TOKEN: 'bench' },
      stdio: ['ignore', 'pipe', 'ignore'],
    },
  )
  const browser = await launchChromium()
  try {
    let link = ''
    for await (const line of createInterface(server.stdout)) {
      link = line.trim()
      if (link.includes('#sign-in=')) break
    }
    const page = await browser.newPage()
    await page.goto(link)
    await page.getByRole('heading', { name: 'Overview' }).waitFor()

    console.log(`Milliseconds until a page shows its data: the median of ${rounds}, and the slowest`)
    for (const [name, wanted] of Object.entries(PAGES)) {
      const times: number[] = []
      for (let round = 0; round < rounds; round++)
        times.push(await timeToShow(page, new URL(link).origin, wanted))
      console.log(
        `${name.padEnd(38)}${whole(median(times)).padStart(6)}${whole(Math.max(...times)).padStart(6)}`,
      )
    }
  } finally {
    await browser.close()
    server.kill()
    await once(server, 'exit')
  }
})
