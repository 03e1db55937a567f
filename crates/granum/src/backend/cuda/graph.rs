//! A CUDA graph. It is built node by node, because capturing the stream would take in other threads' work.

use super::api::{Api, Handle, KernelNode};
use super::{context::Context, stream::Module};
use crate::backend::gpu::{Node, with_pointers};
use crate::error::Result;
use std::ptr::null_mut;

pub(super) struct Graph {
    context: &'static Context,
    handle: Handle,
}

// SAFETY: any thread may use the handle, once it has made the context current.
unsafe impl Send for Graph {}

impl Graph {
    pub fn new(context: &'static Context, nodes: &[Node<Module>]) -> Result<Graph> {
        let cuda = context.enter()?;
        // SAFETY: the driver writes the handle.
        let template = unsafe { cuda.output(|template| (cuda.cuGraphCreate)(template, 0))? };
        let mut added = Vec::new();
        let built = nodes.iter().try_for_each(|node| append(cuda, template, &added, node).map(|new| added.push(new)));
        // SAFETY: the template is valid until it is destroyed, and its instance does not need it.
        unsafe {
            let handle =
                built.and_then(|()| cuda.output(|handle| (cuda.cuGraphInstantiateWithFlags)(handle, template, 0)));
            (cuda.cuGraphDestroy)(template);
            Ok(Graph { context, handle: handle? })
        }
    }

    /// # Safety
    /// The stream must be of the graph's context, and the addresses in the nodes must be valid.
    pub unsafe fn launch(&self, stream: Handle) -> Result<()> {
        // SAFETY: as the caller promises.
        self.context.call(|cuda| unsafe { (cuda.cuGraphLaunch)(self.handle, stream) })
    }
}

/// `added` has the handles of the earlier nodes.
fn append(cuda: &Api, template: Handle, added: &[Handle], node: &Node<Module>) -> Result<Handle> {
    with_pointers(&node.words, &node.module.parameters, |parameters| {
        let launch = KernelNode {
            function: node.module.function,
            blocks: [node.geometry.blocks as u32, 1, 1],
            threads: [node.module.threads, 1, 1],
            chip_bytes: node.geometry.chip_bytes as u32,
            parameters,
            extra: null_mut(),
            kernel: null_mut(),
            context: null_mut(),
        };
        let before: Vec<_> = node.after.iter().map(|&earlier| added[earlier]).collect();
        // SAFETY: those are nodes of the template, and the driver copies the parameters and writes the new node.
        unsafe {
            cuda.output(|new| (cuda.cuGraphAddKernelNode_v2)(new, template, before.as_ptr(), before.len(), &launch))
        }
    })
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the graph is not launched again, and the driver lets its runs finish.
        self.context.call(|cuda| unsafe { (cuda.cuGraphExecDestroy)(self.handle) }).ok();
    }
}
