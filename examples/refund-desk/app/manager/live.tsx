'use client'

import { useRouter } from 'next/navigation'
import { useEffect } from 'react'

export function Live() {
  const router = useRouter()
  useEffect(() => {
    const source = new EventSource('/manager/changes')
    source.onmessage = () => router.refresh()
    return () => source.close()
  }, [router])
  return null
}
