import type { NextConfig } from 'next'

// cairn itself needs no setting here.
const config: NextConfig = {
  // The repository around this folder has a lockfile too.
  turbopack: { root: import.meta.dirname },
  // An imported case has its attachments in it.
  experimental: { serverActions: { bodySizeLimit: '32mb' } },
}

export default config
