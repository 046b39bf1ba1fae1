import { appendFileSync } from 'node:fs'

export const tools = {
  pay: {
    description: 'Pays.',
    run() {
      appendFileSync('payments.txt', 'paid\n')
      return 'paid'
    },
  },
}
