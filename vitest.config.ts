import { defineConfig } from 'vitest/config'

import { QUICK_START } from './test/support/quick-start.js'

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    tags: [
      {
        name: 'slow',
        description: 'Starts many processes, outwaits a long timer, or reads input at the limits.',
      },
    ],
    globalSetup: 'test/support/global-setup.ts',
    // Tests run on the built package, loaded by Node itself as it is for users.
    server: { deps: { external: [/\/dist\//] } },
    // Many tests wait for a timer or for another process, so two cores keep three files going.
    maxWorkers: 3,
    execArgv: QUICK_START,
    // No test mocks a module, so a worker can load and warm up the package once for all of its files.
    isolate: false,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 25 } },
  },
})
