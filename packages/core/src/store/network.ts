import { realpathSync, statfsSync } from "node:fs";

/** What `statfs` gives on Linux for file systems that other machines may share. */
const SHARED_TYPES = {
  nfs: 0x6969,
  smb: 0x517b,
  smb2: 0xfe534d42,
  cifs: 0xff534d42,
  afs: 0x5346414f,
  kafs: 0x6b414653,
  ceph: 0x00c36400,
  coda: 0x73757245,
  gfs2: 0x01161970,
  gpfs: 0x47504653,
  lustre: 0x0bd00bd0,
  beegfs: 0x19830326,
  ocfs2: 0x7461636f,
  // Folders shared with a virtual machine, as in WSL.
  v9fs: 0x01021997,
  vboxsf: 0x786f4256,
  // It does not say whether it is sshfs, virtiofs or a local one.
  fuse: 0x65735546,
};

/** Whether an existing file may be on a network file system. In doubt it is, which costs only speed. */
export function mayBeOnNetwork(path: string): boolean {
  try {
    // A mapped drive resolves to the address of its share.
    if (process.platform === "win32") return realpathSync.native(path).startsWith("\\\\");
    const { type } = statfsSync(path);
    if (process.platform === "linux") return Object.values(SHARED_TYPES).includes(type >>> 0);
    // On macOS the numbers are not fixed, but the system's own volume is local.
    return type !== statfsSync("/").type;
  } catch {
    return true;
  }
}
