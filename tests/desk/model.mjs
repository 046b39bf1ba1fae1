// What the mock model says at the refund desk. Its answers are made from what it was sent.
const call = (name, input = {}) => ({ calls: [{ name, input }] })
const refund = (order, amount, reason) => call('refund', { order, amount, reason })

export const SUMMARY = {
  problem: 'Ada wants her money back for an espresso machine that leaks.',
  evidence: 'A receipt for $480, and the machine’s own log of a pressure fault.',
  mood: 'impatient',
  next_step: 'Decide on the refund that is waiting.',
}

function outcome({ newResults: [result] }) {
  if (result.isError) return 'I am sorry, I could not get that refund confirmed.'
  return `I have refunded $${/"amount":([\d.]+)/.exec(result.text)[1]} to your card.`
}

/** For each thing that a user says, the replies in order. */
const SCRIPTS = {
  'Hello.': [({ system }) => `Hello, ${/talking to (\w+)/.exec(system)[1]}. How can I help?`],
  'What have I bought?': [
    call('list_orders'),
    ({ newResults: [{ text }] }) => {
      const items = JSON.parse(text).map(({ item }) => item)
      return `You have bought: ${items.join(', ')}.`
    },
  ],
  'Refund order 1002.': [refund(1002, 24, 'Unwanted'), outcome],
  'One of my things is broken.': [
    { text: 'I am sorry to hear it. Which one?', ...call('choose_order') },
    ({ newResults: [{ text }] }) => refund(JSON.parse(text).order, 65, 'It is broken.'),
    outcome,
  ],
  'How do I descale a kettle?': ['Boil water with a spoon of citric acid, then rinse.'],
  'The grinder is too loud.': [refund(2001, 190, 'The customer finds it too loud.'), outcome],
  'Please ask again.': [
    refund(2001, 190, 'The customer insists.'),
    { text: 'Would you swap something instead?', ...call('choose_order') },
    ({ newResults: [{ text }] }) => `I have noted a swap of: ${JSON.parse(text).item}.`,
  ],
  'Are you there?': ['I am.'],
  'My espresso machine leaks.': [
    {
      text: 'Thank you for the receipt and the log. I will ask for a full refund.',
      ...refund(1001, 480, 'It leaks, and its log shows a pressure fault.'),
    },
    outcome,
  ],
  'Any news?': ['Yes: your refund has been paid.'],
  'Check on me soon.': [call('follow_up', { minutes: 0.05, about: 'the refund' }), 'I will.'],
  'Write the follow-up': ['Has the money reached your account?'],
  'The milk jug is dented.': [refund(1002, 24, 'It is dented.'), outcome],
  'Are you open on Sundays?': ['Yes, from ten to four.'],
  'Do you ship to Norway?': ['We do.'],
}

export function deskModel(request) {
  if (request.system.includes('sum up')) {
    // The first answer needs a repair.
    const isRepair = request.messages.some(({ role }) => role === 'assistant')
    return JSON.stringify(isRepair ? SUMMARY : { ...SUMMARY, mood: 'sleepy' })
  }
  const scriptOf = (prompt) => Object.keys(SCRIPTS).find((start) => prompt.startsWith(start))
  const reply = SCRIPTS[scriptOf(request.prompts.findLast(scriptOf))][request.step]
  return typeof reply === 'function' ? reply(request) : reply
}
