// A user's app whose handler fails for as long as a file exists, with an error that quotes the payload.

import { existsSync } from 'node:fs'
import { ONCE, versionedApp } from './notes-app.mjs'

export default versionedApp(
  {},
  ({ data }) => {
    if (data.stray) Promise.reject(new Error(data.stray))
    if (data.fail && existsSync(process.env.BROKEN)) throw new Error(`Cannot take ${data.fail}`)
  },
  ONCE,
)
