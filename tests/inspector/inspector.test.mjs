// The inspector's tests run in one process, so that they share a Chromium and a Postgres.
import './lists.mjs'
import './session.mjs'
import './approving.mjs'
import './page.mjs'
import './scale.mjs'
import './command.mjs'
