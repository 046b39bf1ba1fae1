export { NodeSql, type NodeSqlOptions } from './sql.js'
