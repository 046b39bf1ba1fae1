// Writes 200 made-up invoices to documents/, the same each time. Every fourth is a PDF.
import { mkdirSync, writeFileSync } from 'node:fs'

const VENDORS = ['Fjord Paper', 'Birch & Daughters', 'Northlight Tools', 'Harbour Coffee']
const ITEMS = ['Notebooks', 'Desk lamps', 'Cable ties', 'Coffee beans', 'Whiteboard pens']

const euros = (cents: number) => `EUR ${(cents / 100).toFixed(2)}`

function invoice(n: number): string[] {
  const prices = Array.from({ length: 1 + (n % 3) }, (_, at) => 500 + ((n * 731 + at * 97) % 9000))
  return [
    `Invoice INV-${n}`,
    `From: ${VENDORS[n % VENDORS.length]}`,
    `Due: ${new Date(Date.UTC(2030, 0, n)).toISOString().slice(0, 10)}`,
    ...prices.map((cents, at) => `Item: ${ITEMS[(n + at) % ITEMS.length]}, ${euros(cents)}`),
    `Total: ${euros(prices.reduce((sum, cents) => sum + cents))}`,
  ]
}

/** One page. The lines must be ASCII, with no parenthesis or backslash. */
function pdf(lines: string[]): string {
  const drawing = `BT /F1 12 Tf 18 TL 72 770 Td\n${lines.map((line) => `(${line}) Tj T*\n`).join('')}ET`
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    '<< /Type /Pages /Kids [3 0 R] /Count 1 >>',
    '<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>',
    `<< /Length ${drawing.length} >>\nstream\n${drawing}\nendstream`,
    '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>',
  ]
  const size = objects.length + 1
  let body = '%PDF-1.4\n'
  let index = `xref\n0 ${size}\n0000000000 65535 f \n`
  for (const [at, object] of objects.entries()) {
    index += `${String(body.length).padStart(10, '0')} 00000 n \n`
    body += `${at + 1} 0 obj\n${object}\nendobj\n`
  }
  return `${body}${index}trailer\n<< /Size ${size} /Root 1 0 R >>\nstartxref\n${body.length}\n%%EOF\n`
}

mkdirSync('documents', { recursive: true })
for (let n = 1; n <= 200; n++) {
  const path = `documents/invoice-${String(n).padStart(3, '0')}`
  if (n % 4 === 0) writeFileSync(`${path}.pdf`, pdf(invoice(n)))
  else writeFileSync(`${path}.txt`, `${invoice(n).join('\n')}\n`)
}
