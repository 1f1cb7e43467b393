// Runs the notes consumer as a process of its own. It can be told to hang inside a batch, at one event.

import { startEngine } from 'evenkeel'
import { notesApp, versionedApp } from './notes-app.mjs'

const { hangAt, versioned, ...options } = JSON.parse(process.argv[2])
const released = new Promise((resolve) => process.once('SIGUSR2', resolve))
async function hang({ data }) {
  if (data.n !== hangAt) return
  console.log('hanging')
  await released
}
await startEngine(versioned ? versionedApp({}, hang) : notesApp(hang), options)
console.log('started')
