import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';

export function Heading({ title, children }: { readonly title: string; readonly children?: ComponentChildren }): VNode {
  useEffect(() => {
    document.title = `${title} · aldente`;
  }, [title]);
  return (
    <div class="heading">
      <h1>{title}</h1>
      {children}
    </div>
  );
}
