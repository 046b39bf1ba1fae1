export { DynamicWorkerHand, type WorkerLoader } from './dynamic.js'
export {
  DurableObjectSql,
  type ObjectSqlStorage,
  type SqlObservation,
  type SqlObserver,
} from './sql.js'
