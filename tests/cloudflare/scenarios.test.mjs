import { httpScenarios } from '../http/scenarios.mjs'
import { startHost } from './host.mjs'

httpScenarios({ start: startHost, sockets: true })
