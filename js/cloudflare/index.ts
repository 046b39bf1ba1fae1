export { DynamicWorkerHand, type WorkerLoader } from './dynamic.js'
export { type ObjectSettings, SessionObject } from './object.js'
export type { AlarmInfo, ObjectNamespace, ObjectState } from './platform.js'
export { routeToSession } from './route.js'
export {
  DurableObjectSql,
  type ObjectSqlStorage,
  type SqlObservation,
  type SqlObserver,
} from './sql.js'
