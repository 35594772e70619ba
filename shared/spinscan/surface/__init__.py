"""Surface matching: spin images, model stacks, pose hypotheses and their verification."""
