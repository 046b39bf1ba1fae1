export { corsFetch } from './fetch.js'
export { BrowserSql, type BrowserSqlOptions } from './sql.js'
