// @module-tag slow

import { writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { query } from '../../scripts/postgres.js'
import { describeInBrowser, linkOf } from '../support/browser.js'
import { lines } from '../support/imports.js'
import { evenkeel, serve, TOKEN } from '../support/processes.js'
import { count, created, minutesAgo, movement, request, WAIT } from '../support/retail.js'
import { anyStore, postgresStore, postgresUrl, scratchFile } from '../support/stores.js'

const onHand = async ({ call }) =>
  (await call('/v1/stock')).body.items.map(({ sku, onHand }) => `${sku} ${onHand}`)

describeInBrowser('In the console, an operator', (open) => {
  test.skipIf(!postgresUrl)('replays, reads the differences, promotes and rolls back', async () => {
    const store = await postgresStore()
    const server = await serve(store)
    await server.post([request('TEA', 5), created('A')], WAIT)
    await server.call('/v1/caught-up', { headers: WAIT })
    await query(
      store.database,
      "update evenkeel_stock.levels set on_hand = 999999999999.000001 where sku = 'TEA'",
    )
    const page = await open(await linkOf(server))
    await page.getByRole('link', { name: 'Replays' }).click()

    await page.button('Start a replay').click()
    await page.dialog.getByLabel('Name').fill('mend')
    await page.confirm()
    await page.shows(/sku TEA.*levels\s+Changed\s+on_hand 999999999999.000001 → 5/s)
    await page.shows(/Effects blocked\s+1\s+1 publish:order-lines/)
    expect(await onHand(server)).toEqual(['TEA 999999999999.000001'])

    await page.button('Promote').click()
    await page.shows(/1 row differed from live/, 'dialog')
    await page.confirm()
    await page.shows('These are the live tables')
    expect(await onHand(server)).toEqual(['TEA 5'])

    await page.button('Roll back').click()
    await page.confirm()
    await page.shows(/original\s+live/)
    expect(await onHand(server)).toEqual(['TEA 999999999999.000001'])
  })

  test('is told that a paused promotion goes live when it is resumed, and cannot restart it by name', async () => {
    const server = await serve(await anyStore())
    const steer = (path, body, headers) =>
      server.call(`/v1/replays/stock${path}`, { method: 'POST', body: JSON.stringify(body), headers })
    await steer('', { into: 'slow' }, WAIT)
    await server.post([request('TEA', 1), request('TEA', 2)], WAIT)
    await steer('/slow/promote', { rate: 0.01 })
    const page = await open(await linkOf(server))
    await page.shows('Overview')
    await page.visit('replay?consumer=stock&name=slow')
    await page.button('Pause').click()
    await page.confirm()
    await page.shows(/paused.*goes live when it has caught up/s)
    await page.button('Resume the promotion').click()
    await page.shows(/take the place of the live ones/, 'dialog')

    await page.visit('replays')
    await page.button('Start a replay').click()
    await page.dialog.getByLabel('Name').fill('slow')
    await page.keyboard.press('Enter')
    await page.shows('There is a replay named slow already', 'dialog')
  })

  test('previews a file, settles its doubt, imports what was previewed, and undoes it', async () => {
    const server = await serve(await anyStore())
    await server.post(count('TEA', 10, '2026-03-01T08:00:00Z'), WAIT)
    const file = scratchFile(
      lines('SKU;Branch;Quantity;Time', 'tea;A;2,5;2026-03-02 10:00', 'tea;A;1;2026-03-02 11:00'),
      'فروش.csv',
    )
    const page = await open(await linkOf(server))
    await page.getByRole('link', { name: 'Imports' }).click()
    await page.getByRole('link', { name: 'Import a file' }).click()

    await page.locator('[type=file]').setInputFiles(file)
    await page.getByLabel('The rows are').selectOption('sales')
    await page.button('Preview').click()
    await page.shows(/^فروش.csv: .*--zone/, '[role=alert]')
    expect(await page.locator('[role=alert] > bdi:dir(ltr)').count()).toBe(1)
    await page.locator('.named input').fill('Asia/Tehran')
    await page.button('Preview').click()
    await page.shows(/2 of 2 rows would be imported.*TEA\s+A\s+10\s+6.5/s)
    expect(await onHand(server)).toEqual(['TEA 10'])

    await page.getByLabel('Zone of times').fill('UTC')
    expect(await page.button('Import 2 rows').count()).toBe(0)
    await page.button('Preview').click()
    await page.button('Import 2 rows').waitFor()
    writeFileSync(file, lines('SKU;Branch;Quantity;Time', 'tea;A;9;2026-03-02 10:00'))
    await page.button('Import 2 rows').click()
    await page.shows('2 of 2 rows imported')
    expect(await onHand(server)).toEqual(['TEA 6.5'])

    await page.getByRole('link', { name: 'See it among the imports' }).click()
    await page.button('Undo').click()
    await page.confirm()
    await page.shows(/فروش.csv.*undone/s)
    expect(await onHand(server)).toEqual(['TEA 10'])
  })

  test('is stopped when a full count would zero more than its preview, or an import was made anew', async () => {
    const server = await serve(await anyStore())
    const counted = lines('sku,branch,quantity,time', 'TEA,A,9,2026-03-02T10:00:00Z')
    const page = await open(await linkOf(server))
    await page.shows('Overview')
    await page.visit('import')
    await page.locator('[type=file]').setInputFiles(scratchFile(counted))
    await page.getByLabel('The rows are').selectOption('counts')
    await page.getByText('More options').click()
    await page.getByLabel('Set the unlisted SKUs to 0').check()
    await page.button('Preview').click()
    await page.button('Import 1 row').waitFor()
    await server.post(movement('NEW', 50, '2026-03-01T10:00:00Z'), WAIT)
    await page.button('Import 1 row').click()
    await page.shows(/nothing was imported.*NEW\s+A\s+50\s+0/s)
    await server.post(movement('NEW', 5, '2026-03-01T11:00:00Z'), WAIT)
    await page.button('Import 1 row, and set 1 SKU to 0').click()
    await page.shows(/nothing was imported.*NEW\s+A\s+55\s+0/s)
    await page.button('Import 1 row, and set 1 SKU to 0').click()
    await page.shows('1 of 1 row imported')

    await page.visit('imports')
    await page.button('Undo').click()
    const [{ id }] = (await server.call('/v1/imports')).body.items
    await evenkeel(['imports', 'undo', id, '--url', server.url, '--token', TOKEN])
    await server.call('/v1/imports/files?as=counts&full=true&name=again.csv', {
      method: 'POST',
      body: counted,
    })
    await page.dialog.getByRole('button', { name: 'Undo' }).click()
    await page.shows('Nothing was done', 'dialog')
    expect(await onHand(server)).toEqual(['NEW 0', 'TEA 9'])
  })

  test('searches by name with the filter in the URL, and sees late and absorbed movements', async () => {
    const server = await serve(await anyStore())
    const product = {
      ...request('TEA', 1),
      type: 'ProductUpdated',
      data: { name: 'Trà đen', reorderLevel: 9 },
    }
    const stock = [
      request('RICE', 1),
      count('TEA', 9, minutesAgo(30)),
      movement('TEA', -2, minutesAgo(180)),
      movement('TEA', -1),
    ]
    await server.post([product, ...stock], WAIT)
    const page = await open(await linkOf(server))
    await page.getByRole('link', { name: 'Levels' }).click()
    await page.shows('RICE')

    await page.getByLabel('SKU, name or branch').pressSequentially('tra den')
    await expect.poll(() => page.url()).toMatch(/#\/stock\?text=tra\+den$/)
    await page.getByRole('link', { name: 'Low' }).click()
    await page.reload()
    await page.shows(/^[^R]*Reserved[^R]*TEA\s+low\s+Trà đen\s+A\s+8[^R]*$/, 'table')
    expect(await page.getByLabel('SKU, name or branch').inputValue()).toBe('tra den')

    await page.getByRole('link', { name: 'TEA' }).click()
    await page.shows(
      /Movement\s+−1.*Count\s+= 9.*variance \+11.*Movement\s+−2.*3 h late\s+absorbed by a count/s,
    )
    await page.shows(/On hand 8/, 'figcaption')
    await page.goBack()
    await page.shows('Trà đen', 'table')
  })
})
