import writeWorkbook from 'write-excel-file/node'
import { Client } from '#dist/cli/client'
import { stockService } from '#dist/cli/stock-service'
import { overNetwork } from '#dist/client/transport'
import { importFiles } from '#dist/retail/import/import-files'
import { collect } from '#dist/retail/import/service'
import { checkFile } from '#dist/retail/import/stock/check-file'
import { undoImports } from '#dist/retail/import/undo'
import { TOKEN } from './processes.js'
import { everyPage } from './retail.js'
import { scratchFile } from './stores.js'

/** What a file says, without a store. */
export async function read(content, options = {}) {
  const file = await checkFile(scratchFile(content), { as: 'sales', ...options }, () => {})
  const rows = [...file.rows()]
  file.close()
  return { ...file, rows, ids: rows.map(({ id }) => id).sort() }
}

/** From each sheet's name to its rows. */
export function workbook(sheets) {
  const all = Object.entries(sheets).map(([sheet, data]) => ({ sheet, data, dateFormat: 'dd/mm/yyyy hh:mm' }))
  return writeWorkbook(all).toBuffer()
}

export const lines = (...rows) => `${rows.join('\n')}\n`

/** The commands' work, in this process and over HTTP. `beforeSending` can hold a batch of events up. */
export function importer(service, beforeSending = async (_events) => {}) {
  function api() {
    const real = stockService(new Client(overNetwork(service.url), TOKEN))
    return { ...real, settle: (events) => beforeSending(events).then(() => real.settle(events)) }
  }
  const loadAll = (contents, options) =>
    collect(
      importFiles(
        contents.map((content) => scratchFile(content)),
        { as: 'sales', zone: 'UTC', ...options },
        api(),
        () => {},
      ),
    )
  return {
    loadAll,
    load: async (content, options) => (await loadAll([content], options))[0],
    undo: async ({ id }, options = {}) =>
      (await collect(undoImports([id].flat(), options, api(), () => {})))[0],
    levels: async (branch) =>
      Object.fromEntries(
        (await everyPage(service, `/v1/stock?branch=${branch}`, 1000)).map(({ sku, onHand }) => [
          sku,
          onHand,
        ]),
      ),
  }
}
