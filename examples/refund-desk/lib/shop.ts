/** What a real shop has in its own database. The desk only reads it. */
export interface User {
  id: string
  name: string
  role: 'customer' | 'member' | 'manager'
}

export const USERS: User[] = [
  { id: 'ada', name: 'Ada Lindqvist', role: 'member' },
  { id: 'ben', name: 'Ben Okafor', role: 'customer' },
  { id: 'mia', name: 'Mia Torres', role: 'manager' },
]

const ORDERS = [
  { order: 1001, customer: 'ada', item: 'Espresso machine', price: 480 },
  { order: 1002, customer: 'ada', item: 'Milk jug', price: 24 },
  { order: 1003, customer: 'ada', item: 'Six cups', price: 54 },
  { order: 2001, customer: 'ben', item: 'Burr grinder', price: 190 },
  { order: 2002, customer: 'ben', item: 'Pour-over kettle', price: 65 },
]

export const findUser = (id: string | undefined) => USERS.find((user) => user.id === id)

export function ordersOf(id: string) {
  return ORDERS.filter(({ customer }) => customer === id).map(({ customer, ...order }) => order)
}

export type Order = ReturnType<typeof ordersOf>[number]
