/** Calls into the system's libraries. The package is optional, so this is imported only on demand. */
import koffi from 'koffi';

// Possible only before any library is loaded. The default is too little for the name look-ups on the way to a KDC.
koffi.config({ async_stack_size: 1 << 20, resident_async_pools: 1 });

export { koffi };
