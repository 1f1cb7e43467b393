import axe from 'axe-core'
import { afterAll, beforeAll, describe, expect, onTestFinished } from 'vitest'
import { findChromium, launchChromium } from '../../scripts/chromium.js'
import { lacks } from './programs.js'

/** A suite with a real browser. Its `open(url)` gives a page in a profile of its own. */
export function describeInBrowser(name, suite) {
  describe.skipIf(lacks('Chromium', findChromium()))(name, () => {
    const shared = {}
    beforeAll(async () => {
      shared.browser = await launchChromium()
    })
    afterAll(() => shared.browser.close())
    suite((url, options) => open(shared.browser, url, options))
  })
}

/** Any script error, breach of the policy, alert box or request to another origin fails the test. */
async function open(browser, url, options) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options })
  const page = await context.newPage()
  const { origin } = new URL(url)
  const faults = []
  page.on('pageerror', (error) => faults.push(error.message))
  page.on('dialog', (dialog) => faults.push(dialog.message()))
  page.on('request', (request) => request.url().startsWith(`${origin}/`) || faults.push(request.url()))
  page.on(
    'console',
    (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()),
  )
  onTestFinished(async () => {
    await context.close()
    expect(faults).toEqual([])
  })
  await page.goto(url)

  const dialog = page.getByRole('dialog')
  return Object.assign(page, {
    faults,
    dialog,
    /** Goes to an address, and waits until nothing is loading. */
    async visit(address) {
      await page.goto(`${origin}/#/${address}`)
      await page.reload()
      await page.locator('h1').waitFor()
      await expect.poll(() => page.locator('.loading').count()).toBe(0)
    },
    shows: (text, where = 'main') => expect.poll(() => page.locator(where).innerText()).toMatch(text),
    button: (name) => page.locator('main').getByRole('button', { name, exact: true }),
    /** Presses the open dialog's last button, and waits for it to close. */
    async confirm() {
      await dialog.getByRole('button').last().click()
      await dialog.waitFor({ state: 'detached' })
    },
    async signIn(token) {
      await page.getByLabel('Admin token').fill(token)
      await page.keyboard.press('Enter')
    },
    /** What axe finds against WCAG 2.1 AA, each as its rule and an element. */
    async barriers() {
      await page.evaluate(axe.source)
      const { violations } = await page.evaluate("axe.run({ runOnly: ['wcag2a', 'wcag2aa', 'wcag21aa'] })")
      return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)
    },
  })
}

/** The link that a server printed as it started. */
export async function linkOf(server) {
  return (await server.printed(/http\S+#sign-in=\S+/))[0]
}
