export { BrowserSql, type BrowserSqlOptions } from './sql.js'
